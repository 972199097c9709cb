"""Scan a sheet for what calamine does not report: its extent and its number formats."""
