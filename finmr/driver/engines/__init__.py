"""Launch MapReduce jobs on each runner."""
