"""The jobs' base classes and wire protocol."""
