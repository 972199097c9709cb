"""A rating model and its rated loans, updated as the portfolio changes (paper 3)."""
