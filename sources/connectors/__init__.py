"""Sources that answer questions: named services and databases. Each answer is kept as a snapshot that stands alone."""
