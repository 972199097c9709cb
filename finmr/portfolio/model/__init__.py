"""The rating model: k nearest neighbours, with a learned distance and calibrated probabilities."""
