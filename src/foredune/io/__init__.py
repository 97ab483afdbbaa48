"""File input and output: atomic writes, result tables, and readers of users' files."""
