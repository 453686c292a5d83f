"""The faults that callers show as a message, with no traceback."""

import sys
import traceback


class UserError(Exception):
    """Something the user can put right. The message names the cause and, if known, the remedy."""


def as_user_error(error: BaseException) -> UserError | None:
    """A package that is missing, or that fails as it is imported, is the user's to put right."""
    if isinstance(error, UserError):
        return error
    frames = traceback.extract_tb(error.__traceback__)
    importing = any(
        f.name == "<module>"
        and "-packages" in f.filename
        and "frameblend" not in f.filename.rpartition("-packages")[2]
        for f in frames
    )
    if not (importing or isinstance(error, ImportError)):
        return None
    while isinstance(error.__cause__, Exception):  # transformers wraps what its imports raise
        error = error.__cause__
    cause = str(error).strip().partition("\n")[0]
    return UserError(
        f"A Python package is missing or does not fit the others: {cause}. Activate the venv that "
        f"has torch, or run `{sys.executable} -m pip install -r requirements/runtime.txt`."
    )
