"""The scorecard and the additive model of `finmr run`, as scikit-learn estimators."""
