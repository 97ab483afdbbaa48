"""Models and algorithms of the beach-state study."""
