"""Training from the page: each run has a process of its own, and a history on disk."""
