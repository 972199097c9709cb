"""Cross-validation of finmr's classifiers beside scikit-learn's, on one table."""
