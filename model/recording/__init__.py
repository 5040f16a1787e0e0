"""Running any PyTorch language model, recording its operations, and finding what each is for."""
