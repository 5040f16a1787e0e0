"""Mistakes that raise no error, found by experiment on a model and its training."""
