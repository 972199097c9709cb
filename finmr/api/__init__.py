"""The public functions and the `Run` facade."""
