"""Checking and correcting the geocoder, and geocoding a table."""
