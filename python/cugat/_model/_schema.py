"""The keys and times of related tables, in the words of docs/databases.md."""

from typing import Any


def schema_in(encoding: dict[str, Any]) -> dict[str, Any] | None:
    """The schema that a model's encoding keeps, or None if it is of other data."""
    tables: dict[str, Any] = {}
    for table in encoding.get("tables", []):
        keys = {
            "pkey": table.get("pkey") or None,
            "fkeys": {key["column"]: key["table"] for key in table.get("fkeys", [])},
            "time_col": table.get("time_col") or None,
        } | ({"timeless": True} if table.get("timeless") else {})
        tables[table["name"]] = {"from_keys": True} if table.get("from_keys") else keys
    ignored = {name: {"ignore": True} for name in encoding.get("ignored_tables", [])}
    return {"tables": tables | ignored} if tables else None
