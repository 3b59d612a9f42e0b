"""The store on PostgreSQL. Its modules need the extra `postgres`."""
