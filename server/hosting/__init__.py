"""The loaded models, who may see them, and the worker on which callers take turns."""
