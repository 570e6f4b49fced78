"""The IR: its data, its text, its analyses and the interpreter that gives it meaning."""
