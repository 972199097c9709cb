"""The weighted decision jungle (paper 2)."""
