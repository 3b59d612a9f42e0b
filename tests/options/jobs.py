"""Short ways to declare a job that differs from a plain one in a few options."""

import pytest

from whenabouts.errors import ScheduleError
from whenabouts.options.declaration import declare
from whenabouts.options.definitions import OPTIONS, Defaults


def send(user=None, **others):
    pass


def completed(options):
    chosen = {OPTIONS[key].group for key in options if key in OPTIONS and OPTIONS[key].selects}
    cadence = {} if "schedule" in chosen else {"every": "1h"}
    action = {} if "action" in chosen else {"command": "true"}
    return cadence | action | options


def job(**options):
    return declare("report", completed(options), Defaults(folder="/srv"))


def refused(**options):
    with pytest.raises(ScheduleError) as caught:
        job(**options)
    for language in ("en", "ru"):
        text = caught.value.render(language)
        assert '"report"' in text
        assert "option." not in text, "a message is missing from the catalogue"
    return caught.value
