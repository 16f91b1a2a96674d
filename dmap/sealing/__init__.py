"""Taking data out for good: sealed persons and cases, and records past their retention period."""
