"""Models and algorithms of the calibration study."""
