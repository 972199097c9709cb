"""The run directory, its stored schemas and the results database."""
