"""The catalogues agree with each other, and with every message that the source builds."""

import ast
import json
import re
from pathlib import Path
from string import Formatter

import pytest

import whenabouts.messages
from whenabouts.messages import (
    LANGUAGES,
    Message,
    current_language,
    entries,
    message_data,
    message_from,
    use_language,
)

CATALOGUES = Path(whenabouts.messages.__file__).parent
PLURAL_FORMS = {"en": {"one", "other"}, "ru": {"one", "few", "many"}}


def areas(language):
    return sorted(path.stem for path in (CATALOGUES / language).glob("*.toml"))


def fields_of(entry):
    if isinstance(entry, dict):
        return {"count"}.union(*map(fields_of, entry.values()))
    return {name for _, name, _, _ in Formatter().parse(entry) if name is not None}


def needed_fields(language):
    return {
        f"{area}.{name}": fields_of(entry)
        for area in areas(language)
        for name, entry in entries(language, area).items()
    }


def keys_of(node, known):
    """The keys that the first argument of `Message` may be; none when it is computed."""
    match node:
        case ast.Constant(value=str(key)):
            return [key]
        case ast.IfExp(body=one, orelse=other):
            return keys_of(one, known) + keys_of(other, known)
        case ast.JoinedStr(values=parts):
            texts = (re.escape(p.value) if isinstance(p, ast.Constant) else ".+" for p in parts)
            pattern = "".join(texts)
            # Which of the matching keys it will be is unknown, but there must be one.
            return [] if any(re.fullmatch(pattern, key) for key in known) else [pattern]
    return []


def faults_in(source, known):
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.Call(func=ast.Name(id="Message"), args=[first, *_], keywords=keywords):
                given = {keyword.arg for keyword in keywords}
                for key in keys_of(first, known):
                    if key not in known:
                        yield f"{node.lineno}: no entry {key}"
                    elif None not in given and (missing := known[key] - given):
                        yield f"{node.lineno}: {key} lacks {', '.join(sorted(missing))}"


def test_both_languages_have_the_same_areas():
    assert areas("en") == areas("ru") != []


@pytest.mark.parametrize("area", areas("en"))
def test_both_languages_have_the_same_keys_and_fields(area):
    english, russian = (
        {name: fields_of(entry) for name, entry in entries(language, area).items()}
        for language in ("en", "ru")
    )
    assert english == russian


@pytest.mark.parametrize("language", LANGUAGES)
def test_each_plural_table_has_the_forms_of_its_language(language):
    wrong = [
        f"{area}.{name}"
        for area in areas(language)
        for name, entry in entries(language, area).items()
        if isinstance(entry, dict) and set(entry) != PLURAL_FORMS[language]
    ]
    assert wrong == []


def test_each_message_in_the_source_has_an_entry_and_its_fields():
    known = needed_fields("en")
    faults = [
        f"{path.relative_to(CATALOGUES.parent)}:{fault}"
        for path in CATALOGUES.parent.rglob("*.py")
        for fault in faults_in(path.read_text(encoding="utf-8"), known)
    ]
    assert faults == []


def test_the_scan_finds_an_unknown_key_and_a_missing_field():
    source = 'Message("a.b", x=1)\nMessage("a.b" if x else "a.c", **f)\nMessage(f"z{x}")'
    assert list(faults_in(source, {"a.b": {"x", "y"}})) == [
        "1: a.b lacks y",
        "2: no entry a.c",
        "3: no entry z.+",
    ]


def test_advice_is_a_call_in_python_and_a_command_on_the_command_line():
    refusal = Message("job.is_completed", job="a b", word="'a b'", why="")
    for language in LANGUAGES:
        assert 'add(..., if_exists="replace")' in refusal.render(language)
        with whenabouts.messages.advise_commands():
            assert "`whenabouts remove 'a b'`" in refusal.render(language)
            assert "if_exists" not in refusal.render(language)


def test_russian_plurals_follow_the_last_digits():
    words = [
        Message("words.every_h", count=n).render("ru").split()[-1] for n in (21, 3, 5, 11, 112)
    ]
    assert words == ["час", "часа", "часов", "часов", "часов"]


def test_a_nested_message_survives_json():
    message = Message("cron.quartz_weekday", value="1", days=[Message("cron.weekday_1")])
    copy = message_from(json.loads(json.dumps(message_data(message))))
    assert copy == message
    assert "понедельник" in copy.render("ru")


def test_a_key_from_another_version_still_shows_its_fields():
    assert Message("future.thing", job="backup").render("ru") == "future.thing job=backup"


def test_a_chosen_language_beats_the_variable_which_beats_the_locale(monkeypatch):
    monkeypatch.delenv("WHENABOUTS_LANG", raising=False)
    monkeypatch.setenv("LC_ALL", "ru_RU.UTF-8")
    assert current_language() == "ru"
    monkeypatch.setenv("WHENABOUTS_LANG", "en")
    assert current_language() == "en"
    with use_language("ru"):
        assert current_language() == "ru"
