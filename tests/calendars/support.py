from datetime import date

from whenabouts.calendars.definition import normalise_calendar
from whenabouts.calendars.verdicts import Verdicts


def normalised(calendar):
    return normalise_calendar(calendar, {}, None)


def verdict(calendar, day):
    return Verdicts(normalised(calendar))(date.fromisoformat(day))


def ics(*events, head=""):
    """Each event is its lines, with spaces between them."""
    lines = ["BEGIN:VCALENDAR", "VERSION:2.0", *head.split()]
    for event in events:
        lines += ["BEGIN:VEVENT", *event.split(" "), "END:VEVENT"]
    return "\r\n".join([*lines, "END:VCALENDAR", ""])
