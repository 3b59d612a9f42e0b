"""One pass over a job's options: the values that they give, and all that is wrong with them."""

from collections.abc import Mapping
from typing import Any

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.options.definitions import OPTIONS, PAIR, SCHEDULE_OPTIONS, Option
from whenabouts.options.problems import Problem, about, escaped, nearest, shown
from whenabouts.secrets import expand, mask_invalid_url

# What other schedulers call things, where the spelling gives no hint.
_SYNONYMS = {
    "args": "kwargs",
    "at": "once",
    "cmd": "command",
    "end_date": "not_after",
    "environment": "env",
    "func": "call",
    "function": "call",
    "interval": "every",
    "max_attempts": "attempts",
    "misfire_grace_time": "grace",
    "retries": "attempts",
    "run": "command",
    "run_date": "once",
    "schedule": "cron",
    "start_date": "not_before",
    "tz": "timezone",
    "until": "not_after",
    "url": "http",
}


def canonical_key(key: str) -> str:
    return "_".join(key.lower().replace("-", " ").split())


def nearest_key(key: object, known: Mapping[str, object]) -> str | None:
    word = canonical_key(key) if isinstance(key, str) else ""
    if _SYNONYMS.get(word) in known:
        return _SYNONYMS[word]
    return next(iter(nearest(word, known)), None)


class Validator:
    """Reads the options when created. `groups` holds the valid values that are not defaults."""

    __slots__ = (
        "chosen",
        "from_phrase",
        "given",
        "groups",
        "invalid",
        "job",
        "prefix",
        "problems",
        "warnings",
    )

    def __init__(
        self,
        job: object,
        given: Mapping[str, Any],
        known: Mapping[str, Option],
        inherited: Mapping[str, Any] | None = None,
        prefix: str = "",
    ) -> None:
        self.job = job
        self.given = given
        self.prefix = prefix
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.groups: dict[str, dict[str, Any]] = {"schedule": {}, "policy": {}, "action": {}}
        self.chosen: dict[str, str] = {}
        """For `schedule` and `action`, the cadence or action that the options select."""
        self.invalid: tuple[str, ...] = ()
        """Options that were refused or misspelt. They are not reported again as missing."""
        self.from_phrase: Mapping[str, str] = {}
        """The options that `when` stands for."""
        if inherited:
            self.given = dict(given)
            for key, value in inherited.items():
                if key in known and given.get(key) is None:
                    self.given[key] = value
        if given.get("when") is not None and "when" in known:
            self._expand_phrase()
        self._read(known)

    def refuse(self, option: str | None, cause: Message | ScheduleError) -> None:
        self.problems.append(self._problem(option, cause))

    def warn(self, option: str | None, cause: Message) -> None:
        self.warnings.append(self._problem(option, cause))

    def warn_of_unset_variables(self, option: str, templates: Any) -> None:
        """Only a warning, since the process that runs the job may have them."""
        for template in templates:
            try:
                expand(template)
            except ScheduleError as error:
                self.warn(option, Message("option.unset_here", problem=error.reason))

    def require(self, group: str, key: str) -> str | None:
        """The chosen cadence or action. If none was given, reports the message `key`."""
        chosen = self.chosen.get(group)
        if chosen is None and not any(
            OPTIONS[name].group == group and OPTIONS[name].selects for name in self.invalid
        ):
            self.refuse(None, Message(key))
        return chosen

    def _expand_phrase(self) -> None:
        """Adds the options that `when` stands for, which are then read like any others."""
        try:
            options = OPTIONS["when"].kind.read(self.given["when"])
        except ScheduleError as error:
            self.invalid += ("when",)
            self.refuse("when", error)
            return
        others = {key: raw for key, raw in self.given.items() if raw is not None}
        for key in [key for key in others if key != "when" and key in SCHEDULE_OPTIONS]:
            # A phrase always says which days, even when it stands for no `on_days`.
            selects = OPTIONS[key].selects and not (key == "manual" and _is_off(others[key]))
            if key in options or key == "on_days" or selects:
                self.refuse(key, Message("when.said_twice", option=key))
                del others[key]
        self.given, self.from_phrase = options | others, options

    def _read(self, known: Mapping[str, Option]) -> None:
        dependent = []
        for key, raw in self.given.items():
            option = known.get(key)
            if option is None:
                self._refuse_unknown(key, known)
                continue
            if raw is None or key == "when" or (key == "manual" and _is_off(raw)):
                continue
            selects = option.selects
            if selects and self.chosen.setdefault(option.group, selects) != selects:
                self._refuse_second_choice(option)
                continue
            try:
                value = option.kind.read(raw)
            except ScheduleError as error:
                self.invalid += (key,)
                self.refuse(key, error)
                continue
            if value != option.normal_default:
                self.groups[option.group][key] = value
            if option.only_with and (value or value != option.normal_default):
                dependent.append(option)
        for option in dependent:
            self._check_belongs(option)

    def _refuse_unknown(self, key: object, known: Mapping[str, Option]) -> None:
        if key in OPTIONS:
            cause = Message("option.not_here", choices=list(known))
        elif meant := nearest_key(key, known):
            if meant not in self.invalid:
                self.invalid += (meant,)
            cause = Message("option.near_key", nearest=meant)
        else:
            cause = Message("option.unknown_key")
        self.refuse(key if isinstance(key, str) else shown(key), cause)

    def _refuse_second_choice(self, option: Option) -> None:
        first = next(
            key
            for key, raw in self.given.items()
            if raw is not None
            and key in OPTIONS
            and OPTIONS[key].selects == self.chosen[option.group]
        )
        key = "option.two_cadences" if option.group == "schedule" else "option.two_actions"
        self.refuse(option.name, Message(key, first=first, second=option.name))

    def _check_belongs(self, option: Option) -> None:
        group = "schedule" if option.only_with[0] == PAIR else option.group
        chosen = self.chosen.get(group)
        if chosen and chosen not in option.only_with:
            self.groups[option.group].pop(option.name, None)
            owners = [_display_name(owner) for owner in option.only_with]
            self.refuse(
                option.name,
                Message("option.misplaced", owners=owners, chosen=_display_name(chosen)),
            )

    def _problem(self, key: str | None, cause: Message | ScheduleError) -> Problem:
        if isinstance(cause, Message):
            reason = text = cause
        else:
            reason, text = cause.reason, cause.context or cause.reason
        if key is not None and key in self.from_phrase:
            text = Message("when.read_as", problem=about(key, self.from_phrase[key], text))
            key = "when"
        if key is None:
            place = self.prefix.rstrip(".") or None
            text = about(place, None, text) if place else text
        else:
            place = self.prefix + key
            text = about(escaped(place), self._visible_value(key), text)
        if self.job is not None:
            text = Message("option.in_job", job=shown(self.job), problem=text)
        return Problem(place, text, reason)

    def _visible_value(self, key: str) -> object:
        # The value of an unknown key is withheld: the key may be a misspelt `seed`.
        if key not in OPTIONS or OPTIONS[key].kind.secret:
            return None
        value = self.given.get(key)
        return mask_invalid_url(value) if key == "http" and isinstance(value, str) else value


def _is_off(switch: object) -> bool:
    """`manual = false` chooses no cadence."""
    try:
        return not OPTIONS["manual"].kind.read(switch)
    except ScheduleError:
        return False


def _display_name(choice: str) -> str:
    return "checkin/checkout" if choice == PAIR else choice
