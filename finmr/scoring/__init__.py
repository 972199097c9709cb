"""Score loans with a stored model: probabilities, reasons and drift counts."""
