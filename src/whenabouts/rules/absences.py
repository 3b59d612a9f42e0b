"""Which absence, if any, covers a job on a date."""

from collections.abc import Iterable
from typing import NamedTuple

ABSENCE_KINDS = ("vacation", "sick_leave", "day_off", "freeze")


class AbsenceSpan(NamedTuple):
    """An absence, with its dates as ordinals. No jobs means every job."""

    id: int
    first: int
    last: int
    kind: str
    note: str
    jobs: tuple[str, ...]


class Absences:
    def __init__(self, spans: Iterable[AbsenceSpan] = ()) -> None:
        self._for_all: list[AbsenceSpan] = []
        self._by_job: dict[str, list[AbsenceSpan]] = {}
        for absence in spans:
            if not absence.jobs:
                self._for_all.append(absence)
            for job in absence.jobs:
                self._by_job.setdefault(job, []).append(absence)

    def any_for(self, job: str) -> bool:
        return bool(self._for_all) or job in self._by_job

    def covering(self, job: str, day: int) -> AbsenceSpan | None:
        for absence in (*self._by_job.get(job, ()), *self._for_all):
            if absence.first <= day <= absence.last:
                return absence
        return None
