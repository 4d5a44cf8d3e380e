"""Cubes of any size, a block of rows at a time: on this machine's threads, or as Dask tasks."""
