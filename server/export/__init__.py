"""One HTML file that walks a pass with no server: the page itself, and the answers it needs."""
