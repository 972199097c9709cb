"""A linear or additive model as one query, which agrees with `finmr predict` or gives NULL.

Each cell is cast to text and read by the rules of its `ColumnSchema`. Where SQL cannot determine
the reader's result, or the reader would raise an error, the loan's outputs are NULL.
"""
