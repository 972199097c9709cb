"""Errors, atomic files, SQLite, threads and serialization."""
