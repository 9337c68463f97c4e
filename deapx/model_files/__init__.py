"""Saving and loading models as versioned JSON. Loading runs no code from the file."""

from deapx.model_files.files import FORMAT_VERSION, load, read_notes, save

__all__ = ["FORMAT_VERSION", "load", "read_notes", "save"]
