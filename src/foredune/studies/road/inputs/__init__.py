"""Input preparation of the road study."""
