"""The views of the search, the address page and what it links to."""
