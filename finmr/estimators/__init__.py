"""The papers' methods as scikit-learn estimators."""
