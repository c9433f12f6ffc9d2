"""The one kind of error that is the user's to mend."""


class HrmError(Exception):
    """Bad input, settings or files. The message names the cause and is safe to show and to log."""
