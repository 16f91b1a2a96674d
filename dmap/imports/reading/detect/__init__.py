"""Which column is which, judged by its name and confirmed by its values."""
