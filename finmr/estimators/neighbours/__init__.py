"""D1-NN (paper 1) and kNN loan rating (paper 3)."""
