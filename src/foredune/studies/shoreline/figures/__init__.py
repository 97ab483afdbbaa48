"""Figures of the shoreline study."""
