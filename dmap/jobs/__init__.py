"""The one run record, and how runs are executed."""
