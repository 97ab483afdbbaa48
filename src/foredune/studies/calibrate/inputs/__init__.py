"""Readers of the inputs of the calibration study."""
