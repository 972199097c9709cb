"""Which rows of a table belong to the population that a model is about."""
