"""Small experiments for teaching. Each runs real code on the model's own numbers."""
