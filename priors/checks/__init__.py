"""Tests of a prior against rows that it has not seen, and against its last edition."""
