"""Sampling, sensitivity analysis, GLUE, emulators and resampling."""
