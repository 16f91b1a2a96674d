"""Spatial adaptive filters: regression coefficients that differ from area to area. Importing a filter imports numba."""
