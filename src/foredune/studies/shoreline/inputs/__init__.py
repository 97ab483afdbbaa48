"""Input preparation of the shoreline study."""
