"""The one exception that callers show as a message, with no traceback."""


class UserError(Exception):
    """Something the user can put right. The message names the cause and, if known, the remedy."""
