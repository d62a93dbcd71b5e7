"""The error that a user can put right."""


class InputError(ValueError):
    """Bad data, a bad file or a bad setting. The message names the place and the cause.

    Examples
    --------
    >>> from outskirts import InputError, read_table
    >>> try:
    ...     read_table("monday.csv")
    ... except InputError as error:
    ...     print(error)
    monday.csv does not exist.
    """
