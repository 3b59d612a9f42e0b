"""What every cadence offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import date, tzinfo
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

import msgspec

from whenabouts.messages import Message
from whenabouts.rules.attempt import RunKind, WorkingDayVerdict
from whenabouts.rules.instants import DAY, MINUTE, MINUTES_A_DAY, day_of, wall_minute
from whenabouts.rules.wording.phrases import Words

if TYPE_CHECKING:
    from whenabouts.rules.days.chosen import ChosenDays

Values = Mapping[str, Any]

SHORT_GRACE = 5 * MINUTE
EPOCH_DAY = date(1970, 1, 1).toordinal()


class WorkingDays(Protocol):
    def __call__(self, day: date, /) -> WorkingDayVerdict: ...

    def ics_version(self) -> object:
        """Differs for each version of the calendar's ICS file."""


class Moment(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One slot of a cadence. Slots in order rise in both `at` and `nominal`."""

    at: int
    nominal: int
    """Names the slot whatever was drawn, and so goes into its key."""
    day: int
    checkout: int | None = None

    @property
    def is_draw_of_day(self) -> bool:
        """Whether `day_nominal` named it."""
        return 0 <= self.nominal - day_nominal(self.day, 0) < MINUTES_A_DAY


class DaysEdit(msgspec.Struct, frozen=True, array_like=True, gc=False):
    """What a day rule must remember from before the job's last edit."""

    at: int
    """The rest of a period's days are drawn from after this instant."""
    created_on: int
    """The date of creation in the zone that the job had then."""
    days_used: tuple[int, ...] = ()
    """The days that count against the number drawn for the period of the edit."""


class Origin(msgspec.Struct, frozen=True, gc=False):
    """What makes one job's slots differ from those of another on the same schedule."""

    seed: bytes
    anchor: int
    edit: DaysEdit | None = None

    def created_on(self, zone: tzinfo) -> int:
        return self.edit.created_on if self.edit else day_of(self.anchor, zone)


class Proposal(msgspec.Struct, frozen=True):
    """A job's options while they are being checked."""

    values: dict[str, Any]
    """The schedule's options. A cadence may correct them in place."""
    policy: Values
    was_given: Callable[[str], bool]
    zone: Callable[[], tzinfo]
    """A function, since finding the machine's zone is slow and few checks need it."""


class Objection(NamedTuple):
    option: str
    message: Message
    is_warning: bool = False


class WallRange(NamedTuple):
    """Minutes from a day's midnight, both included. The end may pass the next midnight."""

    start: int
    end: int
    kind: RunKind | None = None


class Cadence(ABC):
    """One way to say when a job is due. Callers use these members, and never test its class."""

    kinds: tuple[RunKind | None, ...] = (None,)
    """The runs that one slot has, in order."""
    slot_length = 0
    """No slot's last run comes later than this after its first."""
    draws_per_day = 0
    """0 unless each date has a fixed number of slots."""
    known_ahead = True
    """False when a slot is drawn only once the run before it has ended."""
    has_own_slots = True
    """False when slots come from outside, so that having no next one does not end the job."""
    parent: str | None = None
    """The job whose runs give this one its slots."""
    is_manual = False
    merges_skips = False
    """Whether slots in a row that are skipped for one reason share a history record."""
    can_backfill = False
    """Whether its slots repeat, and those of past dates can be worked out."""
    needs_seed = False
    needs_anchor = False
    """Whether the slots depend on when the job was stored."""
    days_differ_by_job = False
    """Whether the seed or the anchor picks the dates, so that the options alone do not."""
    days: "ChosenDays | None" = None
    """Set when `on_days` chooses the dates."""
    default_calendar: str | None = None
    cap_words = "words.max_runs"

    def __init__(self, values: Values, zone: tzinfo, calendar: WorkingDays | None) -> None:
        self.zone = zone

    @classmethod
    def validate(cls, proposal: Proposal) -> Iterable[Objection]:
        """How the options fail to fit together. Each has been read by itself already."""
        return ()

    @classmethod
    def possible_days(cls, proposal: Proposal) -> int | None:
        """The days that can have a slot, in the form of `Cron.days`. None is any day."""
        return None

    @classmethod
    def only_time(cls, values: Values) -> str | None:
        """The time of the slot, if there is just one."""
        return None

    @classmethod
    @abstractmethod
    def describe(cls, values: Values, days: Message | None) -> list[Words]:
        """The cadence in words. `days` names the calendar's working days, if there is one."""

    def starts_after(self, declared_at: int) -> int:
        """A job that is declared at this time has only the slots after the result."""
        return declared_at

    @abstractmethod
    def after(self, instant: int, origin: Origin) -> Moment | None:
        """The first slot strictly after `instant`, among those that are known ahead."""

    def following(self, moment: Moment, origin: Origin) -> Moment | None:
        return self.after(moment.at, origin)

    def origin_back_to(self, instant: int, origin: Origin) -> Origin:
        """An origin with the same slots, and also those from `instant` to the job's creation."""
        return origin

    def after_run(self, ended_at: int, unit: Callable[[], float]) -> Moment | None:
        """The slot that is drawn when a run ends, if slots are not known ahead."""
        return None

    def ranges(self, day: int) -> Sequence[WallRange]:
        """The hours that this date's slots are drawn from."""
        return ()

    def delay_end(self, moment: Moment, origin: Origin) -> int:
        """The latest that this slot could have been drawn, counting from its nominal time."""
        return moment.nominal

    def has_day(self, day: int, origin: Origin) -> bool:
        """False when `on_days` leaves the date out."""
        return self.days is None or self.days.first_from(day, origin) == day

    def has_draw(self, day: int, seed: bytes) -> bool:
        """False when `chance` leaves the date out."""
        return True

    def may_follow(self, last: Moment, moment: Moment, last_draw: Moment | None = None) -> bool:
        """Whether `moment` may come after a slot that was fired, perhaps by another cadence."""
        return moment.nominal > (last.at if last.is_draw_of_day else last.nominal)

    def adopt(
        self, kept: Moment, fresh: Moment, origin: Origin, drawn_from: int | None = None
    ) -> Moment:
        """After an edit: `kept` if this cadence could have drawn it, else its own `fresh`."""
        return fresh

    def would_redraw(self, before: Values) -> bool:
        """Whether starting again after these options would only repeat a random draw."""
        return False

    def default_window_end(self, moment: Moment) -> int | None:
        """None leaves it to the calendar."""
        return None

    def day_end(self, moment: Moment) -> int:
        """The last instant of the slot's date, stretched for a slot drawn past midnight."""
        midnight = wall_minute(moment.day + 1, 0, self.zone)
        if moment.at < midnight:
            return midnight - 1
        return self.default_window_end(moment) or moment.at + SHORT_GRACE


def day_nominal(day: int, index: int) -> int:
    """Names a day's nth draw. It is no whole second, so no cron time can share its key."""
    return (day - EPOCH_DAY) * DAY + index + 1


def unwrapped(hours: Sequence[int]) -> tuple[int, int]:
    """A wall range in minutes from its first day's midnight, so that it runs past the next."""
    start, end = hours
    return start, end if end >= start else end + MINUTES_A_DAY


def last_until(
    after: Callable[[int], Moment | None],
    first: Moment,
    limit: int,
    holds: Callable[[Moment], bool] = lambda moment: True,
) -> Moment:
    """The last slot from `first` to `limit` for which `holds`, by bisection rather than a walk."""
    best, halve = first, False
    while best.at < limit:
        probe = (best.at + limit) // 2 if halve else best.at
        found = after(probe)
        if found is not None and found.at <= limit and holds(found):
            best = found
        else:
            limit = probe
        halve = not halve
    return best
