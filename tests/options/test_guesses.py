import pytest

from whenabouts.options.problems import nearest


@pytest.mark.parametrize(
    ("typed", "known"),
    [("half_days", "holidays"), ("--in", "--stdin"), ("restore", "remove"), ("db-up", "db-dump1")],
)
def test_a_different_word_gets_no_guess(typed, known):
    assert nearest(typed, [known]) == []


@pytest.mark.parametrize(
    ("typed", "known"),
    [("rnu", "run"), ("hist", "history"), ("--faild", "--failed"), ("Backup", "backup")],
)
def test_a_slip_or_a_beginning_gets_a_guess(typed, known):
    assert nearest(typed, [known]) == [known]
