"""A linear or additive model as a PMML 4.4 scorecard with reason codes."""
