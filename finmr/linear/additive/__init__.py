"""Logistic regression on a one-hot design: a table of log odds for each feature and pair."""
