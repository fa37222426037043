stele_tool(compactd USES compaction)
