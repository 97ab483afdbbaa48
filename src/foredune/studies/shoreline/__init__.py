"""The shoreline study."""
