"""Numba functions on plain arrays. They check no bounds: callers validate first."""
