"""Fast generation: everything that speeds a listing up from outside it."""
