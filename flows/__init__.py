"""Prefect flows over plain steps, the command line and the report."""
