"""The typed specification of a model: its options, and why a column is excluded."""
