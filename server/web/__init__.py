"""HTTP itself: limits, keys, guards, errors, streams and the page's files."""
