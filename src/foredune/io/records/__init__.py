"""Time series of waves and water levels."""
