"""Endmembers, and their count, from the geometry of the pixels."""
