"""Charts as self-contained SVG, for HTML pages and for image files.

The charts use no plotting library, because every run draws a report, and importing one costs more
CPU time than a small run's model fitting.
"""
