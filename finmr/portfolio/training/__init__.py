"""Train a portfolio's model from a table of rated loans, and measure it."""
