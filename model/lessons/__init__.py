"""Small experiments for teaching: the tour's figures, and one step of training."""
