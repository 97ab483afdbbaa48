"""Engines render and execute case directories, and return verified bed levels."""
