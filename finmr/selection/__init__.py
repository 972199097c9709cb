"""From counts to features: information measures, thresholds and the submodular search."""
