"""Spectra apart from any file: their units, bands, scale, and likeness to one another."""
