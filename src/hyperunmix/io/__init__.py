"""Files in and out: cubes, spectra, results and maps."""
