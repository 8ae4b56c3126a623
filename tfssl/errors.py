"""The one error that users can cause, and help in wording it."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input. The message says what is wrong, where, and what to do."""


def suggestion(typed: str, known: Iterable[str]) -> str:
    """A sentence that offers the known name nearest to a mistyped one, or lists them all."""
    names = sorted(known)
    nearest = difflib.get_close_matches(typed.lower(), names, n=1)
    return f"Did you mean '{nearest[0]}'?" if nearest else f"Choose from: {', '.join(names)}."
