"""The admin's side of accounts: their screens, rosters, and searching and exporting the audit trail."""
