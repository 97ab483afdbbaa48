"""Figures of the dune study."""
