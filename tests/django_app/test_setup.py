"""Settings, and `manage.py whenabouts`."""

import pytest

from tests.postgres import execute


def test_only_a_use_of_the_scheduler_opens_the_store(on_each):
    on_each.configure("STATIC_ROOT = BASE_DIR / 'static'")
    on_each.manage("migrate")
    on_each.manage("collectstatic", "--noinput")
    assert not on_each.has_store()
    assert len(on_each.ask("preview", "send_digest")) == 10
    assert on_each.has_store()
    on_each.manage("whenabouts", "trigger", "send_digest")
    assert "Unpaid orders: 0" in on_each.manage("whenabouts", "run", "--until-idle").stdout


def test_the_commands_use_the_projects_settings(project):
    project.configure("WHENABOUTS = {'store': BASE_DIR / 'other.db', 'shutdown_timeout': '10m'}")
    settings = "--settings=config.settings"
    project.manage("whenabouts", "add", "a", "--every=1h", settings, "--", "echo", "--settings")
    job, digest = project.ask("list")
    assert (job["action"], job["timezone"]) == ("echo --settings", "Europe/Berlin")
    assert digest["name"] == "send_digest"
    assert [path.name for path in project.folder.glob("*.db")] == ["other.db"]
    unit = project.manage("whenabouts", "service").stdout
    assert f"{project.folder}/manage.py whenabouts run\n" in unit
    assert "DJANGO_SETTINGS_MODULE=config.settings" in unit
    assert "TimeoutStopSec=650" in unit
    assert "backfill" in project.manage("whenabouts", "--help").stdout
    assert "send_digest" in project.manage("whenabouts", "show", "send_diges", status=2).stderr


def test_call_command_returns_the_output_and_raises_a_failure(project):
    project.script("""
        from io import StringIO
        from django.core.management import CommandError, call_command

        output = StringIO()
        call_command("whenabouts", "list", "--json", stdout=output)
        assert "send_digest" in output.getvalue()
        with raises(CommandError, match="status 2"):
            call_command("whenabouts", "show", "nothing")
    """)


@pytest.mark.parametrize(
    ("setting", "problem"),
    [
        ("WHENABOUTS = {'STORE': 'a.db'}", "unknown key 'STORE'; the keys are store, timezone"),
        ("WHENABOUTS = 'a.db'", "make it a dict"),
        ("del BASE_DIR", "set BASE_DIR"),
    ],
)
def test_a_bad_setting_is_named(project, setting, problem):
    project.configure(setting)
    assert problem in project.manage("check", status=1).stderr


def test_the_store_signs_in_as_django_does(on_postgres):
    database = on_postgres.url.rpartition("/")[2]
    user, owner, password = f"user_{database}", f"owner_{database}", "p@ss /?&=%+#"
    execute(on_postgres.url, f"CREATE ROLE {owner}")
    execute(on_postgres.url, f"CREATE ROLE {user} LOGIN PASSWORD '{password}' IN ROLE {owner}")
    execute(on_postgres.url, f"CREATE SCHEMA own AUTHORIZATION {owner}")
    options = {"assume_role": owner, "options": "-c search_path=own", "server_side_binding": True}
    on_postgres.configure(
        f"DATABASES['default'].update(USER={user!r}, PASSWORD={password!r}, OPTIONS={options})"
    )
    on_postgres.script("with transaction.atomic(): add('a')")
    query = "SELECT schemaname, tableowner FROM pg_tables WHERE tablename = 'whenabouts_jobs'"
    assert execute(on_postgres.url, query) == [("own", owner)]


@pytest.mark.parametrize("app", ["shop.jobs:scheduler", "whenabouts.django:scheduler"])
def test_run_with_app_names_the_management_command(project, app):
    done = project.python("-m", "whenabouts", "run", "--app", app, status=2)
    assert "manage.py whenabouts run" in done.stderr
