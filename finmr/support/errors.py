"""The errors that users see."""


class FinmrError(ValueError):
    """An error that the user can correct. The message names the cause, location and remedy."""


class TransientError(FinmrError):
    """A failure of the cluster or of a task, not of the input. The run can be resumed."""
