"""Monitor a model on newer loans: counts that add up, their statistics, and a verdict."""
