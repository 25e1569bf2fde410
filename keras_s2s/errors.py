"""The errors that are shown as one line, without a traceback, and how they name a parameter."""

import contextlib
import itertools
import math
from collections.abc import Iterable, Iterator, Mapping

# Not a context variable, as the threads of a command must see it too.
_flags: Mapping[str, str] = {}


class UserError(ValueError):
    """A mistake in the caller's files or settings. The message names the thing, the cause and the way out."""


class RunError(RuntimeError):
    """Work that was rightly asked for could not be finished: a full disk, a diverged loss, a wrong export."""


def needs_full_install(error: ModuleNotFoundError) -> str:
    return f"{error.name} is not installed; this needs the full install, with TensorFlow"


def named(parameter: str, value: object = None) -> str:
    """A parameter, and perhaps its value, as the caller writes it: a keyword, or a flag in a command."""
    if flag := _flags.get(parameter):
        return flag if value is None else f"{flag} {value}"
    return f"`{parameter}`" if value is None else f"`{parameter}={value}`"


@contextlib.contextmanager
def naming_flags(flags: Mapping[str, str]) -> Iterator[None]:
    """Within this, `named` spells each of these parameters as its flag."""
    global _flags
    before, _flags = _flags, flags
    try:
        yield
    finally:
        _flags = before


def each_text(texts: Iterable[str], parameter: str) -> Iterator[str]:
    """The strings of a list, an array or a Series. A loop over other things would give letters or keys."""
    advice = None
    if isinstance(texts, str | bytes):
        advice = "put it in a list: [text]"
    elif isinstance(texts, Mapping):
        advice = "give its values, or one of them"
    elif hasattr(texts, "columns") or hasattr(texts, "column_names"):
        advice = 'give one of its columns, as in table["en"]'
    elif not isinstance(texts, Iterable) or getattr(texts, "ndim", 1) != 1:
        advice = "give a list, a Series or an array of one dimension"
    if advice:
        kind = "string" if isinstance(texts, str) else type(texts).__name__
        raise UserError(f"{named(parameter)} takes a list of texts, not one {kind}; {advice}")

    def checked(number: int, text: object) -> str:
        if not isinstance(text, str):
            raise UserError(f"{named(parameter)}: text {number} is {type(text).__name__}, not str")
        return str(text) if hasattr(text, "dtype") else text

    return map(checked, itertools.count(1), texts)


def require_range(name: str, value: float | None, low: float, high: float = math.inf) -> None:
    if value is not None and not (low <= value <= high and math.isfinite(value)):
        allowed = f"at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
        raise UserError(f"{named(name)} must be {allowed}, not {value}")
