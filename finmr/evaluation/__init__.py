"""Metrics, their confidence intervals, and calibration. NumPy is the only dependency."""
