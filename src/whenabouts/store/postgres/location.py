"""Where a store is, in terms that any connection can check, whatever address it was opened by."""

from typing import NamedTuple

from whenabouts.store.sql import Sql

# The server's start time tells it from its standbys and from servers restored from its backups.
IDENTITY = (
    "concat_ws(' ', extract(epoch FROM pg_postmaster_start_time()), current_database(), "
    "to_regclass(?::text || '.whenabouts_settings')::oid)"
)
"""An expression, whose one parameter is the store's quoted schema."""


class Location(NamedTuple):
    identity: str
    schema: str
    """Quoted where it needs to be."""
    schema_id: int

    @property
    def channel(self) -> str:
        return channel_of(self.schema_id)


def channel_of(schema_id: int) -> str:
    """For NOTIFY, which reaches the whole database, while a store is one schema."""
    return f"whenabouts_{schema_id}"


def read_location(sql: Sql) -> Location:
    """On the store's own connection."""
    ((schema, schema_id),) = sql.rows(
        "SELECT quote_ident(nspname), oid FROM pg_namespace WHERE nspname = current_schema()"
    )
    return Location(sql.value(f"SELECT {IDENTITY}", [schema]), schema, schema_id)
