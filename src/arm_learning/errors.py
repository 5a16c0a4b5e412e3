"""The error that users are meant to read."""


class InputError(ValueError):
    """A setting, file, message or device is wrong. The text names the cause and, if known, the fix.

    Commands and nodes print it without a traceback and exit with status 2.
    """
