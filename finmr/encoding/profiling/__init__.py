"""What the first pass over the text learns about a table."""
