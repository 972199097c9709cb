"""Launch jobs on this machine."""
