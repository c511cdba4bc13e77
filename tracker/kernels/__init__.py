"""Compiled loops over arrays and numbers. Nothing outside this package imports Numba."""
