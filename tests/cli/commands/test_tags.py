import pytest


@pytest.fixture(autouse=True)
def jobs(cli):
    for name, tag in (("a", "c:1"), ("b", "c:1"), ("c", "c:10")):
        assert cli("add", name, "--every", "1h", "--tag", tag, "--", "true").status == 0


def names(reply, field="name"):
    return sorted(row[field] for row in reply.json)


def test_commands_act_on_a_tag(cli):
    for name in "abc":
        cli("trigger", name)
    assert cli("run", "--until-idle", "--tag", "c:1").status == 0
    assert names(cli("history", "--json"), "job") == ["a", "b"]
    assert cli("history", "--tag", "c:10", "--json").json == []
    assert names(cli("list", "--tag", "c:1", "--json")) == ["a", "b"]
    cli("pause", "a")
    assert cli("pause", "--tag", "c:1").out.splitlines() == [
        "Jobs paused with the tag 'c:1': 1.",
        "Left as they were: 1.",
    ]
    for command in (["pause", "--until", "1h"], ["resume"], ["cancel"], ["remove", "--purge"]):
        assert cli(*command, "--tag", "c:1", "--json").json == {"changed": 2}
    assert cli("history", "--json").json == []
    assert "No job has" in cli("remove", "--tag", "c:1").out


@pytest.mark.parametrize(
    "arguments", [[], ["a", "--tag", "c:1"], ["--tag", " "], ["--tag", "c:1", "--tag", "c:10"]]
)
def test_an_unclear_choice_removes_nothing(cli, arguments):
    assert cli("remove", *arguments).status == 2
    assert names(cli("list", "--json")) == ["a", "b", "c"]


def test_an_absence_and_a_unit_take_a_tag(cli):
    assert "for tag c:1." in cli("absence", "add", "2099-01-01", "--tag", "c:1").out
    assert "--tag c:1" in cli("service", "--tag", "c:1").out


def test_edit_sets_and_unsets(cli):
    (job,) = cli("edit", "a", "--attempts", "3", "--unset", "tag", "--json", "--", "false").json
    assert job["tags"] == []
    assert [job["options"][key] for key in ("every", "attempts", "command")] == ["1h", 3, ["false"]]
    for bad in (
        [],
        ["--unset", "name"],
        ["--unset", "nope"],
        ["--every", "2h", "--unset", "every"],
    ):
        assert cli("edit", "a", *bad).status == 2
    (job,) = cli("add", "a", "--every", "5m", "--if-exists", "keep", "--json", "--", "true").json
    assert job["options"]["every"] == "1h"
