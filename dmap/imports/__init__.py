"""Imports: from an agency's files to stored records and layers."""
