"""The additive model: its predictor, the choice of its terms, and their summary."""
