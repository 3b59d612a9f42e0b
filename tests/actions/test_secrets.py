import html
import json
from urllib.parse import quote, quote_plus

import pytest

from whenabouts.actions.secrets import expand, hide, mask_url, secrets_in
from whenabouts.errors import ScheduleError


def test_only_braced_names_are_expanded_and_only_once(monkeypatch):
    monkeypatch.setenv("TOKEN", r"${TOKEN}\1")
    assert expand("$TOKEN ${TOKEN}") == r"$TOKEN ${TOKEN}\1"


def test_an_unset_variable_is_named(monkeypatch):
    monkeypatch.delenv("TOKEN", raising=False)
    with pytest.raises(ScheduleError, match="TOKEN is not set"):
        expand("${TOKEN}")


@pytest.mark.parametrize(
    "spell",
    [
        str,
        quote,
        quote_plus,
        html.escape,
        lambda text: quote(quote(text)),
        lambda text: json.dumps(text)[1:-1],
        lambda text: repr(text.encode())[2:-1],
    ],
)
def test_a_secret_is_hidden_however_it_is_spelt(monkeypatch, spell):
    secret = "a b/c&'я\"😀"
    monkeypatch.setenv("TOKEN", secret)
    assert hide(f"<{spell(secret)}>", secrets_in(["x ${TOKEN}"])) == "<***>"


def test_the_parts_of_a_secret_url_are_hidden_too(monkeypatch):
    monkeypatch.setenv("HOOK", "https://hooks.example.org/api/T0KEN12345")
    text = "host hooks.example.org has no api for T0KEN12345"
    assert hide(text, secrets_in(["${HOOK}"])) == "host *** has no api for ***"


def test_a_cut_or_an_overlap_leaves_no_part_of_a_secret():
    assert hide("..secret..", ["secret"], start=4) == ".."
    assert hide("abcdef!", ["abcd", "cdef"]) == "***!"


@pytest.mark.parametrize(
    ("url", "masked"),
    [
        ("postgresql://me:p@ss@db/x", "postgresql://me:***@db/x"),
        ("postgresql://me:p/ss@db/x", "postgresql://me:***@db/x"),
        ("postgresql://db/x?password=pw&a=1", "postgresql://db/x?password=***&a=1"),
        ("https://me:${PW}@example.org", "https://me:${PW}@example.org"),
        ("https://example.org:8443/@me", "https://example.org:8443/@me"),
    ],
)
def test_a_password_in_a_url_is_masked(url, masked):
    assert mask_url(url) == masked
