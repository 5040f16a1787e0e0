"""Exercises: a small GPT with one function left to write, and the marking of that function."""
