"""From cells to encoded rows: column types, bins, the split and blocks."""
