"""Template tags for outputs."""
