"""Distributions of totals, and the prior that holds them."""
