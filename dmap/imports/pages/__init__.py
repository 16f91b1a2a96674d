"""The pages on which admins load and look after data."""
