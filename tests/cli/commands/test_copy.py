def test_copy_says_what_it_copied_and_refuses_a_second_time(applied, cli):
    assert "copy.db. Jobs: 2. History records: 0." in cli("copy", "--to", "copy.db").out
    assert cli("preview", "--json", "--store", "copy.db").json == cli("preview", "--json").json
    again = cli("copy", "--to", "copy.db")
    assert again.status != 0
    assert "is not empty" in again.err
    assert cli("copy", "--to", "other.db", "--json").json[0]["jobs"] == 2


def test_copy_needs_a_target(applied, cli):
    assert "--to" in cli("copy").err
