"""Versioned Parquet on disk or S3."""
