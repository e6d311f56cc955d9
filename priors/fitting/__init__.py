"""One likelihood and one Newton optimiser for every family and kind of row, with groups as a batch axis."""
