"""Launch jobs on YARN."""
