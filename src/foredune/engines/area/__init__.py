"""The built-in area solver as an engine."""
