"""What the listings are made of: configs, small modules, and the sampler's helpers."""
