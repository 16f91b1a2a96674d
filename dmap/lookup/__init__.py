"""The address search and the address page."""
