"""Detect a file's delimiter, header and format from its first bytes."""
