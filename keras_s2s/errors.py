"""The errors that are shown as one line, without a traceback."""


class UserError(ValueError):
    """A mistake in the caller's files or settings. The message names the thing, the cause and the way out."""


class RunError(RuntimeError):
    """Work that was rightly asked for could not be finished: a full disk, a diverged loss, a wrong export."""
