"""Code shared by all reports: figure style, the page, and provenance."""
