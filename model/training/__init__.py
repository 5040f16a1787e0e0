"""Teaching a network. `step.py` is the listing, and `loop.py` runs it over and over."""
