"""Elevation grids, point clouds and vector layers."""
