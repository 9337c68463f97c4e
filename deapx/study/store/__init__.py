"""A study's SQLite file: its tables, its one writer and its results."""
