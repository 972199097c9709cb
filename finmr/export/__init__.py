"""Write a model as SQL or as a scorecard."""
