"""Writing and reading backups. They hold rows and files only; the schema comes from the migrations that they name."""
