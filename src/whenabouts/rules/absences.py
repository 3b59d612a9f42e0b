"""Which absence, if any, covers a job on a date."""

from collections.abc import Iterable
from typing import NamedTuple, Protocol

ABSENCE_KINDS = ("vacation", "sick_leave", "day_off", "freeze")


class AbsenceSpan(NamedTuple):
    """An absence, with its dates as ordinals. With no jobs or tags, it covers every job."""

    id: int
    first: int
    last: int
    kind: str
    note: str
    jobs: tuple[str, ...]
    tags: tuple[str, ...] = ()


class Covered(Protocol):
    """What absences need to know of a job."""

    name: str
    tags: tuple[str, ...]


class Absences:
    def __init__(self, spans: Iterable[AbsenceSpan] = ()) -> None:
        self._for_all: list[AbsenceSpan] = []
        self._by_job: dict[str, list[AbsenceSpan]] = {}
        self._by_tag: dict[str, list[AbsenceSpan]] = {}
        for absence in spans:
            if not absence.jobs and not absence.tags:
                self._for_all.append(absence)
            for job in absence.jobs:
                self._by_job.setdefault(job, []).append(absence)
            for tag in absence.tags:
                self._by_tag.setdefault(tag, []).append(absence)

    def any_for(self, job: Covered) -> bool:
        if self._for_all or job.name in self._by_job:
            return True
        return bool(self._by_tag) and any(tag in self._by_tag for tag in job.tags)

    def covering(self, job: Covered, day: int) -> AbsenceSpan | None:
        named = self._by_job.get(job.name, ())
        if self._by_tag:
            named = [*named, *(each for tag in job.tags for each in self._by_tag.get(tag, ()))]
        for absence in (*named, *self._for_all):
            if absence.first <= day <= absence.last:
                return absence
        return None
