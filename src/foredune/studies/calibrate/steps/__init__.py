"""Workflow steps of the calibration study."""
