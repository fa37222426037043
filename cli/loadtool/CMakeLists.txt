stele_tool(loadtool USES load)
