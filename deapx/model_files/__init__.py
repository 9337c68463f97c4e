"""Saving and loading models as versioned JSON. Loading runs no code from the file."""

from deapx.model_files.files import FORMAT_VERSION, load, read_notes, save
from deapx.model_files.format1 import load_old_pickle

__all__ = ["FORMAT_VERSION", "load", "load_old_pickle", "read_notes", "save"]
