"""Parse delimited text into batches."""
