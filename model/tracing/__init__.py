"""Hooks after every line of the listings, and what they record."""
