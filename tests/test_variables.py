import json
import os

import pytest

from whenabouts.cli import main
from whenabouts.secrets import expand, secrets_in
from whenabouts.testing import FakeScheduler
from whenabouts.variables import read_env_file, using_variables


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_command_gets_its_file_afresh_beneath_env(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("TEA", "outer")
    path = tmp_path / "job.env"
    with FakeScheduler(now="2027-01-04T00:00:00Z") as scheduler:
        job = scheduler.add(
            "a", every="1h", command="echo $TEA $CUP", env={"CUP": "own"}, env_file=path
        )
        assert "job.env" in job.warnings[0]
        (record,) = scheduler.advance("1h")
        assert (record.outcome, "job.env" in record.message) == ("failed", True)
        for tea in ("green", "white"):
            path.write_text(f"export TEA='{tea}'\r\nCUP=file\r\n", encoding)
            assert [record.output for record in scheduler.advance("1h")] == [f"{tea} own\n"]
        path.write_text("TEA=a\n\nCUP='hunter2\n")
        (record,) = scheduler.advance("1h")
        assert "line 3" in record.message
        assert "hunter2" not in record.message
    assert (os.environ["TEA"], os.getenv("CUP")) == ("outer", None)


def test_a_value_from_the_file_is_expanded_and_masked(tmp_path):
    (tmp_path / "e").write_text("DOOR=open-sesame")
    with using_variables(read_env_file(str(tmp_path / "e"))):
        assert (expand("${DOOR}"), secrets_in(["${DOOR}"])) == ("open-sesame", {"open-sesame"})


def test_commands_read_the_shared_file_beneath_the_environment(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("WHENABOUTS_STORE", raising=False)
    monkeypatch.setenv("LAST", "real")
    (tmp_path / "whenabouts.env").write_text("FIRST=file\nLAST=file")
    (tmp_path / "whenabouts.toml").write_text(
        'store = "${FIRST}-${LAST}.db"\n[jobs.a]\nevery = "1h"\ncommand = "x"\ndescription = "Tea"'
    )
    assert main(["apply"]) == 0
    assert (tmp_path / "file-real.db").exists()
    capsys.readouterr()
    assert main(["show", "a", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["description"] == "Tea"
    assert "FIRST" not in os.environ
