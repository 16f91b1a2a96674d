"""The kinds of output, how they are drawn and written, and the base map."""
