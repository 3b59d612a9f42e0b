import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import tzdata

PACKAGE = Path(tzdata.__path__[0], "zoneinfo")
OFFSET = """
import datetime, pickle, sys, zoneinfo
from whenabouts.timezones import load_zone, newest_data
zone = pickle.loads(pickle.dumps(load_zone(sys.argv[1])))
for each in (zone, zoneinfo.ZoneInfo(sys.argv[1])):
    print(datetime.datetime(2027, 1, 9, tzinfo=each).strftime("%z"))
print(newest_data().version)
"""
DEFAULT = """
import sys, tzlocal
from whenabouts import ScheduleError
from whenabouts.options.parse.zones import default_zone
tzlocal.get_localzone_name = lambda: sys.argv[1]
try:
    print(default_zone())
except ScheduleError:
    print("refused")
"""


def run(script, name, **variables):
    env = {**os.environ, "WHENABOUTS_TIMEZONE": "", **variables}
    return subprocess.check_output([sys.executable, "-c", script, name], env=env, text=True).split()


@pytest.mark.parametrize(
    ("name", "version", "expected"),
    [
        ("UTC", "2999a", ["+0000", "+0900", "2999a"]),
        ("Iceland", "2001a", ["+0000", "+0900", tzdata.IANA_VERSION]),
        ("Iceland", "2999a", ["+0900", "+0900", "2999a"]),
    ],
)
def test_the_newer_data_counts_and_utc_stays_utc(tmp_path, name, version, expected):
    shutil.copy(PACKAGE / "Asia/Seoul", tmp_path / name)
    (tmp_path / "tzdata.zi").write_text(f"# version {version}\n")
    assert run(OFFSET, name, PYTHONTZPATH=str(tmp_path)) == expected


@pytest.mark.parametrize(
    ("name", "rule", "expected"),
    [
        ("Etc/UTC", "KST-9", "refused"),
        ("Europe/Paris", "KST-9", "refused"),
        ("Etc/UTC", "GMT0BST,M3.5.0/1,M10.5.0", "refused"),
        ("Asia/Seoul", "KST-9", "Asia/Seoul"),
    ],
)
def test_the_name_of_the_machines_zone_must_agree_with_its_clock(name, rule, expected):
    assert run(DEFAULT, name, TZ=rule) == [expected]
