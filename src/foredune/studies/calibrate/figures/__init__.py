"""Figures of the calibration study."""
