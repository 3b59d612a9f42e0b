import pytest

from whenabouts.testing import FakeScheduler


@pytest.fixture
def long_history(folder, job_file):
    scheduler = FakeScheduler(store=folder / "whenabouts.db")
    scheduler.add("tick", every="1m", call=lambda: None)
    scheduler.advance("2500m")
    scheduler.close()


def test_a_history_of_several_pages_is_whole_in_each_format(cli, long_history):
    assert len({record["key"] for record in cli("history", "--limit", 0, "--json").json}) == 2500
    assert len(set(cli("history", "--csv").out.splitlines())) == 2501
    heading, *rows = cli("history", "--limit", 0).out.splitlines()
    assert len(rows) == 2500
    assert {row.index("succeeded") for row in rows} == {heading.lower().index("outcome")}
