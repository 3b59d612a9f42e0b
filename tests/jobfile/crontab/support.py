import tomllib
from pathlib import Path

from whenabouts.jobfile.crontab.convert import import_crontab
from whenabouts.jobfile.crontab.parse import Account

CASES = Path(__file__).parents[2] / "cases" / "crontab.txt"
ANN = Account("ann", "/home/ann")


def convert(text, system=False, account=ANN):
    """The jobs by name, and the warnings in English."""
    imported = import_crontab(text, "tab", account, system)
    return tomllib.loads(imported.text).get("jobs", {}), list(map(str, imported.warnings))
