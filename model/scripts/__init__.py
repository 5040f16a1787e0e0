"""Running a user's script in a process of its own, and taking its model from it."""
