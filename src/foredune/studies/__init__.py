"""The studies. Each function that a rule calls takes paths and settings, and writes files."""
