"""Launch jobs on Spark."""
