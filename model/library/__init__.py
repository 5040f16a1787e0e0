"""The models on this machine and on Hugging Face: finding, fetching and importing them."""
