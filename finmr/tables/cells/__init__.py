"""Parse the text of cells as numbers, units and dates."""
