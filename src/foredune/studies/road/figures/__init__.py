"""Figures of the road study."""
