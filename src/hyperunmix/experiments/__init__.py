"""Comparisons of methods, and the experiments of the two papers."""
