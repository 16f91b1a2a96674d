"""Keeping out what is sealed or past its retention period: from new files, and from all that is kept of old ones."""
