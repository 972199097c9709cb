"""report.html, drawn from a run's summary."""
