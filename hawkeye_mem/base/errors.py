"""The one exception that a user is meant to see."""


class Failure(Exception):
    """A command cannot do its work. The message is one line that names the cause."""
