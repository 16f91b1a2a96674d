"""Calls, incidents, arrests and persons, and the one way to select and count them."""
