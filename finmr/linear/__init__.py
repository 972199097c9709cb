"""The mathematics of the logistic regression and SVM jobs."""
