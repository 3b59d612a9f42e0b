"""The SQL for each table, written once for both databases."""
