"""Networks, tokenizers and everything that runs them. Knows nothing of HTTP."""
