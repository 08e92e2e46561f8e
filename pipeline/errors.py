"""The one exception that callers are meant to catch."""


class EtlError(Exception):
    """Something the user can mend. The message names the cause and is fit to print."""
