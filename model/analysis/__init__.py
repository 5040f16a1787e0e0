"""Questions about a traced pass, answered from its own tensors."""
