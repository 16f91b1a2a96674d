"""Where each distinct address text lies, and people's corrections to that."""
