"""The functions of `import baserate`. Each takes Python's own values and calls what its command calls."""
