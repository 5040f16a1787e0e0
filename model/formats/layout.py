"""The names by which a model's files are known. Imports no torch, so listing models is instant."""

MANIFEST = "model.json"
SUFFIXES = (".pt", ".pth", ".ckpt", ".bin", ".pkl", ".safetensors")  # of checkpoint files
