"""The release number, which setup.cfg reads without importing the package."""

__version__ = "0.2.0"
