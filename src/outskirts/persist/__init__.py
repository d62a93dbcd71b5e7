"""Model files."""

from outskirts.persist._file import FORMAT_VERSION, load, load_with_notes, save

__all__ = ["FORMAT_VERSION", "load", "load_with_notes", "save"]
