import tomllib
from pathlib import Path

from whenabouts.jobfile.crontab.convert import import_crontab
from whenabouts.jobfile.crontab.parse import Account
from whenabouts.jobfile.defaults import with_defaults

CASES = Path(__file__).parents[2] / "cases" / "crontab.txt"
ANN = Account("ann", "/home/ann")


def convert(text, system=False, account=ANN):
    """The jobs by name, and the warnings in English."""
    imported = import_crontab(text, "tab", account, system)
    document = tomllib.loads(imported.text)
    jobs = {
        name: with_defaults(job, document["defaults"])
        for name, job in document.get("jobs", {}).items()
    }
    return jobs, list(map(str, imported.warnings))
