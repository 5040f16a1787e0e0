"""Errors and safe file handling, for every other folder. Nothing here imports torch."""
