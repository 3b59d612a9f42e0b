"""The job file as a JSON Schema, for editors. It knows keys and types; `check` knows the rest."""

from dataclasses import fields
from typing import Any

from whenabouts.calendars import Calendar
from whenabouts.jobfile.defaults import NOT_DEFAULTS
from whenabouts.messages import Message
from whenabouts.options import kinds
from whenabouts.options.definitions import ACTION_OPTIONS, INHERITED, OPTIONS, Option

Schema = dict[str, Any]

_TEXT = {"type": "string"}
_TEXTS = {"type": ["string", "array"], "items": _TEXT}
_RANGE_ENDS: Schema = {"items": _TEXT, "minItems": 2, "maxItems": 2}
# What may stand for a command's word or a variable's value.
_SCALAR = {"type": ["string", "integer", "boolean"]}
_CALENDAR_VALUES: dict[str, Schema] = {
    "holidays": _TEXT,
    "ics": _TEXT,
    "ics_ignore": {"type": ["string", "array"], "items": {"type": "string"}},
    "on_unknown": {"enum": ["fallback", "skip"]},
}


def job_file_schema() -> Schema:
    """Its descriptions are in the current language."""
    job = {name: _option(option) for name, option in OPTIONS.items() if name != "remove_after"}
    defaults = {name: schema for name, schema in job.items() if name not in NOT_DEFAULTS}
    top_level = {
        "store": _TEXT,
        "source": _TEXT,
        "heartbeat": _TEXT,
        "seed": {"type": list(kinds.SEED.json_types)},
        "calendars": _named_tables(_calendar_keys()),
        "defaults": {"type": "object", **_closed_table(defaults)},
        "jobs": _named_tables(job),
    }
    inherited = {name: _option(OPTIONS[name]) for name in INHERITED}
    return {
        # The draft that TOML editors understand best.
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": Message("setup.schema_title").render(),
        "type": "object",
        **_closed_table(_described(top_level) | inherited),
    }


def _option(option: Option) -> Schema:
    types = option.kind.json_types
    schema = {
        "description": option.help.render(),
        "type": list(types) if len(types) > 1 else types[0],
        **_contents(option.kind),
    }
    return schema if option.default is None else schema | {"default": option.default}


def _contents(kind: kinds.Kind) -> Schema:
    if kind is kinds.CALENDAR:
        return _closed_table(_calendar_keys())
    if kind is kinds.ACTION:
        return _closed_table({name: _option(option) for name, option in ACTION_OPTIONS.items()})
    if kind is kinds.COMMAND:
        return {"items": _SCALAR, "minItems": 1}
    if kind.flag is kinds.FlagStyle.PAIRS:
        return {"additionalProperties": _SCALAR}
    if kind.flag is kinds.FlagStyle.REPEATED:
        return {"items": {"enum": list(kind.choices)} if kind.choices else _TEXT}
    if kind.flag is kinds.FlagStyle.BY_WEEKDAY:
        ends = _RANGE_ENDS if "array" in kind.json_types else {}
        entry = {"type": [name for name in kind.json_types if name != "object"], **ends}
        return {**ends, "additionalProperties": entry, "minProperties": 1}
    if kind.choices:
        return {"enum": list(kind.choices)}
    if "array" in kind.json_types and kind is not kinds.BODY:
        return _RANGE_ENDS
    return {}


def _calendar_keys() -> dict[str, Schema]:
    return _described({f.name: _CALENDAR_VALUES.get(f.name, _TEXTS) for f in fields(Calendar)})


def _described(keys: dict[str, Any]) -> dict[str, Schema]:
    return {
        key: {"description": Message(f"setup.key_{key}").render(), **schema}
        for key, schema in keys.items()
    }


def _named_tables(keys: dict[str, Schema]) -> Schema:
    return {"type": "object", "additionalProperties": {"type": "object", **_closed_table(keys)}}


def _closed_table(keys: dict[str, Schema]) -> Schema:
    return {"properties": keys, "additionalProperties": False}
