"""`when`: one English phrase, read as the options that it stands for.

The grammar is closed. Square brackets mark what may be left out:

    now | in LENGTH | (today | tomorrow | this WEEKDAY | DATE) [at] TIME
    every LENGTH
    [at random] every LENGTH to LENGTH [at random] [between TIME and TIME]
    DAYS at [about] TIME, ... and [about] TIME
    DAYS [at random] between TIME and TIME
    N times a day [DAYS] between TIME and TIME
    a cron expression

DAYS is `every day`, `N times a week`, `N times a month` or any form of `on_days`.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.parse.ranges import read_clock
from whenabouts.options.parse.values import read_word
from whenabouts.options.problems import escaped
from whenabouts.rules.cadences.once import weekday_named
from whenabouts.rules.days import parse_day_rule
from whenabouts.rules.durations import parse_duration
from whenabouts.rules.instants import MINUTES_A_DAY, clock_time

MAX_CHARACTERS = 500
FORMS = (
    "every day at 9",
    "every weekday at about 9",
    "every day at 9 and 14:30",
    "every other Tuesday at 6pm",
    "Mon, Wed, Fri at 9",
    "last working day of the month at 10",
    "every day between 9 and 17",
    "5 times a day between 9am and 9pm",
    "3 times a week between 10 and 16",
    "every 15 minutes",
    "every 2 hours",
    "at random every 2 hours to 3 days",
    "in 20 minutes",
    "tomorrow at 9",
)

_NOON = 12 * 60
_NUMBER_WORDS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_NUMBERS = {word: str(number) for number, word in enumerate(_NUMBER_WORDS, 1)}
_INTERVALS = {"second": 2, "2nd": 2, "third": 3, "3rd": 3, "fourth": 4, "4th": 4}
_TWO_WAYS = {
    "biweekly": ("every 2 weeks on Mon at 9", "Mon, Thu at 9"),
    "bimonthly": ("every 2 months on the 1st at 9", "the 1st and 15th of the month at 9"),
}
_EVERY_DAY = ("every day", "each day", "everyday", "daily")

# A dash before a digit marks a range, except in a date.
_TOKEN = re.compile(
    r"\d{4}-\S+|\.{2,}|[,~…]|[-–—](?= ?\d)|(?:[^-–—\s,~….]|\.(?!\.)|[-–—](?! ?\d))+"
)
_CRON = re.compile(r"@|[\d*?][\d*?,/-]* [\d*?][\d*?,/-]*(?: [\d*?L]|$)", re.ASCII)
_CLOCK = re.compile(r"(\d\d?)([:.]\d\d)?([ap]\.?m\.?)?|noon|midnight", re.ASCII)
_MERIDIEM = re.compile(r"[ap]\.?m\.?")
_DATE = re.compile(r"\d{4}-\d\d?-\d\d?(t.+)?", re.ASCII)
_NUMBER = re.compile(r"\d{1,9}(?:\.\d+)?", re.ASCII)
_DAYS_OR_LONGER = re.compile(r"[\d.]+ ?(?:d|days?|w|wks?|weeks?|mos?|months?)", re.IGNORECASE)
_RANGE_MARKS = ("..", "...", "…", "-", "–", "—", "to")


class _Time(NamedTuple):
    minute: int
    is_bare: bool
    """From 1 to 12 with no am, pm or leading zero, so its writer may have meant the afternoon."""


def read_when(value: object) -> dict[str, str]:
    """The options that the phrase stands for, each as a job file would write it."""
    if isinstance(value, str) and len(value) > MAX_CHARACTERS:
        raise _refusal("too_long", limit=MAX_CHARACTERS)
    return dict(_options_of(read_word(value)))


@lru_cache(maxsize=4096)
def _options_of(text: str) -> dict[str, str]:
    text = " ".join(text.split())
    if _CRON.match(text):
        return {"cron": text}
    return _Parser(text.removesuffix(".")).phrase()


class _Parser:
    def __init__(self, text: str) -> None:
        self.text = text
        self.tokens = list(_TOKEN.finditer(text))
        self.words = [token[0].lower() for token in self.tokens]
        self.position = 0

    def phrase(self) -> dict[str, str]:
        self._refuse_two_readings()
        options = self._once() or self._interval() or self._days_and_times()
        if self._word():
            raise self._stopped()
        return options

    def _refuse_two_readings(self) -> None:
        for index, word in enumerate(self.words):
            second, third, fourth = (self._word(index + ahead) for ahead in (1, 2, 3))
            if readings := _TWO_WAYS.get(word.replace("-", "")):
                raise _two_readings(word, *readings)
            if word == "next" and (day := weekday_named(second)):
                raise _refusal("next_weekday", day=day.title())
            is_ordinal = word in ("every", "each") and second in _INTERVALS
            if is_ordinal and (day := weekday_named(third)) and fourth not in ("of", "in"):
                raise _two_readings(
                    self._text(index, index + 3),
                    f"every {_INTERVALS[second]} weeks on {day.title()} at 9",
                    f"{second} {day.title()} of the month at 9",
                )

    def _once(self) -> dict[str, str] | None:
        self.position = 0
        if self._take("now"):
            return {"once": "now"}
        if self._take("in"):
            return {"once": f"in {self._length()}"}
        self._take("on")
        is_this = self._take("this")
        word = self._word()
        weekday = weekday_named(word)
        if is_this and not weekday:
            raise self._stopped()
        if (date := _DATE.fullmatch(word)) and date[1]:
            self.position += 1
            return {"once": word.upper()}
        if date or is_this or word in ("today", "tomorrow"):
            self.position += 1
            if not self._word():
                raise _refusal("needs_time", days=escaped(self.text))
            self._take("at")
            return {"once": f"{weekday or word} {_clock_text(self._time().minute)}"}
        self._refuse_once_or_repeating(weekday)
        return None

    def _refuse_once_or_repeating(self, weekday: str | None) -> None:
        """`Friday at 9` and `at 9` do not say whether they repeat."""
        self.position += bool(weekday)
        self._take("at")
        try:
            time = _clock_text(self._time().minute)
        except ScheduleError:
            return
        if not self._word():
            day = weekday.title() if weekday else "day"
            once = f"this {day}" if weekday else "today"
            raise _two_readings(self.text, f"every {day} at {time}", f"{once} at {time}")

    def _interval(self) -> dict[str, str] | None:
        self.position = 0
        if self._take("hourly"):
            return {"every": "1h"}
        is_random = self._take_at_random()
        if not self._take("every", "each"):
            if is_random:
                raise self._stopped()
            return None
        if self._word() == "second" and self._word(self.position + 1):
            return None  # An ordinal, as in `every second Tuesday of the month`.
        if _is_number(self._word()) and self._word(self.position + 1) in _RANGE_MARKS:
            # In `2 to 3 hours`, the first number has the unit of the second.
            number = _NUMBERS.get(self._word(), self._word())
            self.position += 2
            longest = self._length()
            unit = re.findall(r"[^\W\d]+", longest)[0]
            return self._random(f"{number} {unit}", longest)
        try:
            length = self._length()
        except ScheduleError as error:
            if is_random or error.reason.key.startswith("duration."):
                raise
            return None
        if self._take(*_RANGE_MARKS):
            return self._random(length, self._length())
        if is_random:
            raise self._stopped()
        return None if _DAYS_OR_LONGER.fullmatch(length) else {"every": length}

    def _random(self, shortest: str, longest: str) -> dict[str, str]:
        options = {"random": f"{shortest}..{longest}"}
        self._take_at_random()
        if self._take("between"):
            options["between"] = self._range("and")
        return options

    def _length(self) -> str:
        """The longest run of words that is a duration: `hour`, `an hour`, `1 hour 30 minutes`."""
        start = self.position
        words = [token[0] for token in self.tokens[start : start + 12]]
        if self._word() in ("a", "an", *_NUMBERS):
            words[0] = _NUMBERS.get(self._word(), "1")
        elif self._word().isalpha():
            words[0] = f"1 {words[0]}"
        for count in range(len(words), 0, -1):
            text = " ".join(words[:count])
            try:
                parse_duration(text)
            except ScheduleError as error:
                if error.reason.key in ("duration.capital_m", "duration.overflow"):
                    raise
            else:
                self.position += count
                return text
        raise self._stopped(start + _is_number(self._word()))

    def _days_and_times(self) -> dict[str, str]:
        self.position = 0
        options = {}
        count, period = self._frequency()
        start = self.position
        while self._word() not in ("", "at", "between", "randomly"):
            self.position += 1
        if period in ("week", "month"):
            if self.position > start:
                raise self._stopped(start)
            days = f"{count} random {'day' if count == '1' else 'days'} a {period}"
            options["on_days"] = parse_day_rule(days).text
        elif (self.position > start or not period) and (days := self._days(start)):
            options["on_days"] = days
        if period == "day" and count != "1":
            options["times"] = count
        self._take_at_random()
        if self._take("between"):
            return options | {"daily": self._range("and")}
        if "times" in options:
            raise _refusal("needs_range", times=count)
        if not self._word():
            raise _refusal("needs_time", days=escaped(self.text))
        if not self._take("at"):
            raise self._stopped()
        return options | {"daily": self._times()}

    def _frequency(self) -> tuple[str, str]:
        """The count and the period of `3 times a week`; both are empty for any other words."""
        word = self._word()
        if self._take("once", "twice"):
            count = "1" if word == "once" else "2"
        elif _is_number(word) and self._word(1) in ("time", "times"):
            count, self.position = _NUMBERS.get(word, word), 2
        else:
            return "", ""
        if not (self._take("a", "per", "every", "each") and self._take("day", "week", "month")):
            raise self._stopped()
        return count, self.words[self.position - 1]

    def _days(self, start: int) -> str:
        """The words from `start` to here as `on_days`; empty for every day."""
        end = self.position
        if start == end:
            if self._take("between"):
                raise _refusal("needs_days", hours=self._range("and").replace("..", " and "))
            raise self._stopped()
        end -= end - start > 1 and self.words[end - 1] == ","
        days = self._text(start, end)
        if days.lower() in _EVERY_DAY:
            return ""
        try:
            return parse_day_rule(days).text
        except ScheduleError as error:
            if (word := error.reason.fields.get("word")) in self.words[start:end]:
                raise self._stopped(self.words.index(word, start)) from None
            raise _refusal("bad_days", days=escaped(days), problem=error.reason) from None

    def _times(self) -> str:
        parts = [self._time_or_range()]
        while self._take(",") | self._take("and"):
            self._take("at")
            parts.append(self._time_or_range())
        return ", ".join(parts)

    def _time_or_range(self) -> str:
        if self._take("about", "around", "~"):
            return f"about {_clock_text(self._time().minute)}"
        start = self.position
        time = self._time()
        if self._word() not in _RANGE_MARKS:
            return _clock_text(time.minute)
        self.position = start
        return self._range(*_RANGE_MARKS)

    def _range(self, *marks: str) -> str:
        start = self.position
        first = self._time()
        if not self._take(*marks):
            raise self._stopped()
        last = self._time(ends_range=True)
        ends = (first.minute, last.minute)
        other = None
        if last.is_bare and last.minute <= first.minute < last.minute + _NOON:
            other = (first.minute, min(last.minute + _NOON, MINUTES_A_DAY))  # 9 and 5
        elif first.is_bare and self._ends_in_pm() and first.minute + _NOON < last.minute:
            other = (first.minute + _NOON, last.minute)  # 1 and 5pm
        if other:
            readings = ("between " + " and ".join(map(_clock_text, each)) for each in (other, ends))
            raise _two_readings(self._text(start, self.position), *readings)
        return "..".join(map(_clock_text, ends))

    def _ends_in_pm(self) -> bool:
        return "p" in self.words[self.position - 1]

    def _time(self, ends_range: bool = False) -> _Time:
        text = self._word()
        if not _CLOCK.fullmatch(text):
            raise self._stopped()
        self.position += 1
        if _MERIDIEM.fullmatch(self._word()) and text[-1].isdigit():
            text += self._word()
            self.position += 1
        self._take("o'clock", "o’clock")
        if ends_range and text in ("24", "24:00", "midnight", "12am"):
            return _Time(MINUTES_A_DAY, is_bare=False)
        try:
            minute = read_clock(f"{text}:00" if text.isdigit() else text)
        except ScheduleError as error:
            raise _refusal("bad_time", word=text, problem=error.reason) from None
        return _Time(minute, text[-1].isdigit() and text[0] != "0" and minute < _NOON + 60)

    def _take_at_random(self) -> bool:
        if self.words[self.position : self.position + 2] == ["at", "random"]:
            self.position += 2
            return True
        return self._take("randomly")

    def _take(self, *choices: str) -> bool:
        found = self._word() in choices
        self.position += found
        return found

    def _word(self, index: int | None = None) -> str:
        """Empty past the end."""
        index = self.position if index is None else index
        return self.words[index] if index < len(self.words) else ""

    def _text(self, start: int, end: int) -> str:
        return self.text[self.tokens[start].start() : self.tokens[end - 1].end()]

    def _stopped(self, index: int | None = None) -> ScheduleError:
        index = self.position if index is None else index
        forms = _nearest_forms(self.words)
        if index >= len(self.words):
            return _refusal("ends_early", forms=forms)
        return _refusal("stopped", word=escaped(self.tokens[index][0]), forms=forms)


def _is_number(word: str) -> bool:
    return word in _NUMBERS or bool(_NUMBER.fullmatch(word))


def _clock_text(minute: int) -> str:
    return "24:00" if minute == MINUTES_A_DAY else f"{clock_time(minute):%H:%M}"


def _nearest_forms(words: list[str]) -> list[str]:
    """The three forms that share the most words with the phrase."""
    given = set(words)
    ranked = sorted(FORMS, key=lambda form: -len(given.intersection(form.lower().split())))
    return [f'"{form}"' for form in ranked[:3]]


def _two_readings(words: str, first: str, second: str) -> ScheduleError:
    return _refusal("two_readings", words=escaped(words), first=first, second=second)


def _refusal(name: str, /, **fields: object) -> ScheduleError:
    return ScheduleError(Message(f"when.{name}", **fields))
