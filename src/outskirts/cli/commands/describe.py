"""`outskirts describe`."""

from outskirts.cli.command import ModelFile, command


@command
def describe(model: ModelFile) -> None:
    """Say what a saved model is, and which columns it needs."""
