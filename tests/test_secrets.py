import html
import json
import time
from urllib.parse import quote, quote_plus

import pytest

from whenabouts.errors import ScheduleError
from whenabouts.secrets import (
    expand,
    hide,
    mask_credentials,
    mask_receiver,
    mask_url,
    receiver_label,
    secrets_in,
)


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


@pytest.mark.parametrize(
    "template",
    [
        "curl -u {} x",
        "curl -sSu {} x",
        "curl -u{} x",
        "curl 'x?a&b' \\\n --proxy-user {} x",
        "docker run -u 1000:1000 curlimages/curl --user={} | sort -u a:b",
        "sh -c 'curl -u {}'",
    ],
)
@pytest.mark.parametrize("login", ["admin:S", '"admin:a S"', 'admin:"a S"', "sk_live_S:"])
def test_a_login_given_to_curl_is_masked(template, login):
    assert mask_credentials(template.format(login)) == template.format("***")


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("curl -H 'Authorization: {}' x", "Basic Uw=="),
        ('curl -H "authorization:{}" x', "token S"),
        ("curl -H 'Proxy-Authorization: {}' x", 'Digest username="me", response="S"'),
        ("curl -H 'Cookie: {}' x", "a=S; b=S"),
        ("Authorization: {}\nAccept: */*", "SSWS S"),
        ("curl -H 'X-Api-Key: {}' x", "S"),
        ("SECRET_KEY={0} SECRET_KEY_BASE={0} DB_PASS={0} MYSQL_PWD={0} SSHPASS={0} run", "S"),
        ("run --db-password {0} --client-secret {0} -storepass {0} --pass {0} x", "'a S'"),
        ("run --auth {} x", "me:S"),
        ("openssl enc -pass pass:{} -in x", "S"),
        ("[db]\npassword = {}\nhost = x", "S"),
        ('{{"secret_key": {0}, "dbPass":{0}, "Authorization": {0}, "a": 1}}', '"a \\" S"'),
        ('curl -d "{{\\"secret_key\\": {}}}" x', '\\"a S\\"'),
    ],
)
def test_a_named_secret_is_masked_and_the_rest_stays(template, secret):
    assert mask_credentials(template.format(secret)) == template.format("***")


@pytest.mark.parametrize(
    ("value", "shown"),
    [
        ({"secret_key": "S", "dbPass": 1, "key": "k"}, {"secret_key": "***", "dbPass": "***"}),
        ({"password": "S $tar"}, {"password": "***"}),
        ({"command": ["run", "--db.password", "S"]}, {"command": ["run", "--db.password", "***"]}),
        ({"auth": ["me", "S"]}, {"auth": ["***", "***"]}),
        ({"credentials": {"id": "S"}}, {"credentials": {"id": "***"}}),
        ({"command": ["curl", "-u", "me:a S", "x"]}, {"command": ["curl", "-u", "***", "x"]}),
        ({"command": ["/bin/curl", "-ume:S", "x"]}, {"command": ["/bin/curl", "-u***", "x"]}),
        (
            {"command": ["run", "--db-pass", "S", "x"]},
            {"command": ["run", "--db-pass", "***", "x"]},
        ),
    ],
)
def test_a_key_or_a_flag_names_its_value(value, shown):
    assert mask_credentials(value) == value | shown


@pytest.mark.parametrize(
    "command",
    [
        "sort -u a:b",
        "date -u +%H:%M",
        "docker run -u 1000:1000 --user www:www -v $PWD:/app auth:latest",
        "curl -u admin --user-agent=bot:1 http://auth:8080/",
        "curl -u admin:$PASSWORD -U $KEY: x",
        "run bypass=1 BYPASS=1 compass=n sort_key=name max_tokens=5 author=me",
        "ffmpeg -pass 1 x",
        "pg_dump --no-password shop",
        "shop.auth:refresh",
    ],
)
def test_ordinary_words_stay(command):
    assert mask_credentials(command) == command
    assert mask_credentials(command.split()) == command.split()


@pytest.mark.parametrize(
    "value",
    [
        'curl -H "Authorization: token $TOKEN" -H "Authorization: Bearer $(cat f)" x',
        "curl x | docker run -u app:app y",
        {"Authorization": "Bearer ${TOKEN}", "first_pass": True, "password": None},
    ],
)
def test_references_switches_and_the_command_after_curl_stay(value):
    assert mask_credentials(value) == value


@pytest.mark.parametrize("start", ["", "curl -u", "token", "token=", "'Authorization:", "-", '"'])
def test_long_repetitive_text_takes_linear_time(start):
    began = time.process_time()
    for piece in ("-", "a", " ", "-a", "'", '\\"', "curl ", ' token=\\"', "-s", "cookie:"):
        mask_credentials([start + piece * (50_000 // len(piece)), "x"])
    # A quadratic search would need minutes.
    assert time.process_time() - began < 10


@pytest.mark.parametrize(
    ("url", "in_options", "in_messages"),
    [
        ("slack://T0KEN/channel", "slack://***", "slack://…"),
        ("${HOOK}", "${HOOK}", "${HOOK}"),
        ("${HOOK}/T0KEN", "***", "${HOOK}…"),
        ("${HOOK}/T0KEN?link=https://example.org", "***", "${HOOK}…"),
    ],
)
def test_a_receiver_shows_only_its_scheme_or_variable(url, in_options, in_messages):
    assert (mask_receiver(url), receiver_label(url)) == (in_options, in_messages)
