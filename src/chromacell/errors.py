"""The error that tells a user's mistake from a fault of ours."""


class InputError(ValueError):
    """A file, an array or a setting cannot be used. The message names the cause and the remedy.

    The window and the command show it without a traceback. Any other exception is our own bug.
    """
