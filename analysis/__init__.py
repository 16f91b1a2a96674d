"""Arrays in, results out. No Django, no database, no files."""
