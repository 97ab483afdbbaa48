"""Input preparation of the beach-state study."""
