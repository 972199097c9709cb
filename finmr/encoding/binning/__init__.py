"""Learn a feature's levels, edges and special values from its training cells."""
