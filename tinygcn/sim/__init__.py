"""The wave simulator, which runs assembly and every machine stage before it."""
