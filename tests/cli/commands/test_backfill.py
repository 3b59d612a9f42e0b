DATES = "2020-03-01..2020-03-03"


def test_backfill_lists_queues_and_runs(applied, cli):
    listed = cli("backfill", "backup", DATES, "--dry-run").out
    assert "2020-03-02 02:00" in listed
    assert "would run: 3" in listed
    assert len(cli("backfill", "backup", DATES, "--json").json) == 3
    assert cli("run", "--until-idle").status == 0
    records = cli("history", "backup", "--json").json
    assert [record["outcome"] for record in records if record["manual"]] == ["succeeded"] * 3
    assert "Nothing to backfill" in cli("backfill", "backup", DATES).out


def test_a_refusal_names_the_flag(applied, cli):
    assert cli("absence", "add", "2021-01-01..2199-01-01", "--job", "backup").status == 0
    assert "add --force" in cli("backfill", "backup", DATES).err
