"""Bytes to Observations: fetching, readers, the catalogue and the built-in data sets."""
