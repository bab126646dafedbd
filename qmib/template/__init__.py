"""The reader's own table, from its file to a report."""
