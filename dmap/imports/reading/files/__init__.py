"""Each file format as the same thing: named columns and chunks of text cells."""
