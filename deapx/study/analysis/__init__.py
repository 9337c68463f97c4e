"""Summaries, tests and rankings of a study's runs, and their export."""
