"""Putting a job's stored secrets back where a declaration has the masks that `options` shows."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from msgspec import structs

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.declaration import Declaration
from whenabouts.options.definitions import OPTIONS
from whenabouts.persistence.jobs import CORRUPT_ROW_ERRORS
from whenabouts.secrets import MASK, mask_credentials
from whenabouts.store.rows import DELETED, JobRow

_MASKED_SEED = MASK.encode()
_LAST_WORD = re.compile(r"[\w-]*\W*$")
_MAX_LABEL_LENGTH = 64


class _Ambiguous(Exception):
    """Several stored secrets are shown alike, and the declaration has more or fewer of them."""


def may_have_masks(row: JobRow) -> bool:
    """Quick, since it is asked of every declared job."""
    in_texts = MASK in row.action or MASK in row.policy or MASK in row.schedule
    return in_texts or row.seed == _MASKED_SEED.hex()


def restore_secrets(
    declaration: Declaration, old: JobRow | None
) -> tuple[Declaration, list[Message]]:
    """Also warns of each option that is left with a mask."""
    stored, stored_seed = _stored_options(old)
    left: list[str] = []

    def restored(given: Mapping[str, Any], kept: Mapping[str, Any], prefix: str = "") -> Any:
        values = dict(given)
        for key, value in given.items():
            if key == "on_checkout":
                values[key] = restored(value, kept.get(key, {}), "on_checkout.")
            elif key in OPTIONS and MASK in repr(value):
                try:
                    if key in kept:
                        values[key] = _restore(value, kept[key], _shown(key, kept[key]))
                except _Ambiguous:
                    fields = {"job": declaration.name, "option": prefix + key}
                    raise ScheduleError(Message("job.mask_ambiguous", **fields)) from None
                if _has_mask(key, values[key]):
                    left.append(prefix + key)
        return values

    result = structs.replace(
        declaration,
        schedule=restored(declaration.schedule, stored),
        policy=restored(declaration.policy, stored),
        action=restored(declaration.action, stored),
    )
    if result.seed == _MASKED_SEED and stored_seed:
        result.seed = stored_seed
    if result.seed == _MASKED_SEED:
        left.append("seed")
    return result, [Message("job.mask_left", job=result.name, option=option) for option in left]


def _stored_options(row: JobRow | None) -> tuple[dict[str, Any], bytes]:
    if row is None or row.status == DELETED:
        return {}, b""
    options: dict[str, Any] = {}
    for text in (row.schedule, row.policy, row.action):
        try:
            options.update(json.loads(text))
        except CORRUPT_ROW_ERRORS:
            continue  # Declaring a corrupt job again is how it is mended.
    try:
        return options, bytes.fromhex(row.seed or "")
    except CORRUPT_ROW_ERRORS:
        return options, b""


def _shown(option: str, value: Any) -> Any:
    return mask_credentials(OPTIONS[option].kind.show(value), option)


def _has_mask(option: str, value: Any) -> bool:
    """Whether stars are a whole value or stand where a secret would, unlike `echo *** done`."""
    text = json.dumps(value)
    if json.dumps(MASK) in text:
        return True
    marker = "StarsWereHere"
    marked = text.replace(MASK, marker)
    return json.dumps(_shown(option, json.loads(marked))).count(marker) < marked.count(marker)


def _restore(given: Any, stored: Any, shown: Any) -> Any:
    """`shown` is `stored` with its secrets masked."""
    if isinstance(given, dict) and isinstance(shown, dict):
        return {
            key: _restore(item, stored[key], shown[key]) if key in shown else item
            for key, item in given.items()
        }
    if isinstance(given, list) and isinstance(shown, list):
        return _restore_list(given, stored, shown)
    if isinstance(given, str) and isinstance(shown, str) and MASK in given:
        return stored if given == shown else _restore_text(given, str(stored), shown)
    return given


def _restore_list(given: list[Any], stored: list[Any], shown: list[Any]) -> list[Any]:
    """Items may have been added, dropped or moved. One that was edited is known by its place."""
    pairs = _pair_up(_item_labels(given), _item_labels(shown))
    if len(given) == len(shown):
        taken = set(pairs.values())
        pairs = {index: index for index in range(len(given)) if index not in taken} | pairs
    return [
        _restore(item, stored[pairs[index]], shown[pairs[index]]) if index in pairs else item
        for index, item in enumerate(given)
    ]


def _item_labels(items: list[Any]) -> dict[int, str]:
    """For each item with a mask. A bare mask is known by the item before it, such as a flag."""
    labels = {}
    for index, item in enumerate(items):
        label = json.dumps(items[index - 1 : index + 1] if item == MASK else item, sort_keys=True)
        if item == MASK or MASK in label:
            labels[index] = label
    return labels


def _restore_text(given: str, stored: str, shown: str) -> str:
    """In an edited command or URL, a mask is known by the word before it."""
    shown_parts, parts = shown.split(MASK), given.split(MASK)
    secrets = re.fullmatch("(.*?)".join(map(re.escape, shown_parts)), stored, re.DOTALL)
    if secrets is None or shown in (MASK, stored):
        return given
    pairs = _pair_up(_text_labels(parts), _text_labels(shown_parts))
    text = parts[0]
    for index, part in enumerate(parts[1:]):
        text += (secrets[pairs[index] + 1] if index in pairs else MASK) + part
    return text


def _text_labels(parts: list[str]) -> dict[int, str]:
    words = (_LAST_WORD.findall(part[-_MAX_LABEL_LENGTH:])[0] for part in parts[:-1])
    return dict(enumerate(words))


def _pair_up(given: dict[int, str], shown: dict[int, str]) -> dict[int, int]:
    """From the place of each given mask to that of the shown one with the same label."""
    places: dict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, labels in enumerate((given, shown)):
        for index, label in labels.items():
            places[label][side].append(index)
    pairs: dict[int, int] = {}
    for new, old in places.values():
        if new and old:
            if len(new) != len(old):
                raise _Ambiguous
            pairs.update(zip(new, old, strict=True))
    return pairs
