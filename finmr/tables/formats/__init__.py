"""Containers and formats other than delimited text."""
