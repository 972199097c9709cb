"""The MapReduce jobs, one a file. Each runs alone: python -m mr_jobs.NAME --help."""
