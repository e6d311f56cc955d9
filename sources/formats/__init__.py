"""From bytes to a table of cells. A format is told from the bytes, never from a file's name."""
