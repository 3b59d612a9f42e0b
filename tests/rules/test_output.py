import random

import pytest

from whenabouts.messages import use_language
from whenabouts.rules.output import FIRST_BYTES, LAST_BYTES, OUTPUT_LIMIT, KeptOutput


def kept(*parts):
    output = KeptOutput()
    for part in parts:
        output.add(part)
    return output


def test_the_limit_itself_is_kept_whole_and_one_byte_more_is_not():
    first, last = "a" * FIRST_BYTES, "z" * LAST_BYTES
    assert kept(first, last).text() == first + last
    assert kept(first, "m", last).text() == f"{first}\n[… bytes dropped: 1 …]\n{last}"


def test_a_reader_that_fell_behind_is_told_how_much_it_missed():
    output = kept("a" * 100_000, "z" * LAST_BYTES)
    assert output.text(90_000) == "\n[… bytes dropped: 10000 …]\n" + "z" * LAST_BYTES
    assert output.text(100_000) == "z" * LAST_BYTES
    assert output.text(output.size) == ""


def test_a_job_may_print_the_line_itself():
    text = "a" * FIRST_BYTES + "\n[… bytes dropped: 999999 …]\nend"
    assert KeptOutput.read(text).size == len(text.encode())


@pytest.mark.parametrize("language", ["en", "ru"])
@pytest.mark.parametrize("seed", range(10))
def test_storing_and_reading_back_between_writes_changes_nothing(seed, language):
    draw = random.Random(seed)
    parts = ["".join(draw.choices("aя€😀\n", k=draw.randrange(15_000))) for _ in range(8)]
    whole, stored = "".join(parts), ""
    with use_language(language):
        for part in parts:
            output = KeptOutput.read(stored)
            output.add(part)
            stored = output.text()
        assert stored == kept(whole).text()
    assert output.size == len(whole.encode()) > OUTPUT_LIMIT
    assert stored.startswith(whole[:2000]) and stored.endswith(whole[-14_000:])
