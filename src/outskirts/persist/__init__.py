"""Model files."""

from outskirts.persist._file import FORMAT_VERSION, load, save

__all__ = ["FORMAT_VERSION", "load", "save"]
