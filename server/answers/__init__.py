"""A request in, a reply out, with no HTTP. The routes and the exports both ask these."""
