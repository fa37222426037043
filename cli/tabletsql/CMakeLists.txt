stele_tool(tabletsql USES session)
