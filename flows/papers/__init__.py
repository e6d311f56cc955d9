"""Griffiths and Tenenbaum's two papers: their models on your data, and their results computed again."""
