"""Which rows stay together, and which partition each row is in."""
