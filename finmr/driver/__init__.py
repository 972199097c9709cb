"""Chains the MapReduce jobs and the in-process stages into runs."""
