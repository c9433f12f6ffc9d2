"""A station's studies in SQLite, with their backups and retention."""
