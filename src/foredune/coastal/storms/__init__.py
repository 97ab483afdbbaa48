"""Storm climates from wave and water-level records."""
