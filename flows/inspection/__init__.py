"""What the commands that only look report, as rows: fits, summaries and versions."""
