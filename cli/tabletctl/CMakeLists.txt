stele_tool(tabletctl USES session)
