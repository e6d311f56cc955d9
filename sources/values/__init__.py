"""From a table's cells to amounts, times, labels and conditions."""
