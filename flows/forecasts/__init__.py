"""Forecasts as people ask for them: for typed amounts or a file's rows, as columns or in words."""
