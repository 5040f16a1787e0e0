"""Building a listing into a network, with its tokenizer, on a device."""
