"""Fractions from known endmembers."""
