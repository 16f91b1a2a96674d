"""Each analysis, declared once for its page, command and job."""
