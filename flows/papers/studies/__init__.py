"""The papers' models on a user's own tables: from a file to the rows that a command prints."""
