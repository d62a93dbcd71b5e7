"""The error that a user can put right."""


class InputError(ValueError):
    """Bad data, a bad file or a bad setting. The message names the place and the cause."""
