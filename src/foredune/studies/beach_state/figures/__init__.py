"""Figures of the beach-state study."""
