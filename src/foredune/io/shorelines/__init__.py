"""Tables of shoreline positions along transects."""
