"""The models of a run, one a module, behind the `Predictor` interface."""
