"""The four papers' experiments, one module each."""
