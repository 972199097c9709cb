"""Build the parts of summary.json from the results of the stages. Nothing here changes a model."""
