"""The rows that everything else works on: items, their tally and their groups."""
