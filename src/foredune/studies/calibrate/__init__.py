"""The calibrate study."""
