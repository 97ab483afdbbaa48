"""Parsers of sea-state record formats. Each returns a `ParsedFile`, or None for another format."""
