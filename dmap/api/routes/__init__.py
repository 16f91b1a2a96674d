"""Importing a module declares its routes."""
