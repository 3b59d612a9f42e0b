"""Which absence, if any, covers a job on a date."""

from collections.abc import Iterable
from typing import NamedTuple

ABSENCE_KINDS = ("vacation", "sick_leave", "day_off", "freeze")


class Leave(NamedTuple):
    """An absence, with its dates as ordinals. No jobs means every job."""

    id: int
    first: int
    last: int
    kind: str
    note: str
    jobs: tuple[str, ...]


class Absences:
    def __init__(self, leaves: Iterable[Leave] = ()) -> None:
        self._for_all: list[Leave] = []
        self._by_job: dict[str, list[Leave]] = {}
        for leave in leaves:
            if not leave.jobs:
                self._for_all.append(leave)
            for job in leave.jobs:
                self._by_job.setdefault(job, []).append(leave)

    def concern(self, job: str) -> bool:
        return bool(self._for_all) or job in self._by_job

    def covering(self, job: str, day: int) -> Leave | None:
        for leave in (*self._by_job.get(job, ()), *self._for_all):
            if leave.first <= day <= leave.last:
                return leave
        return None
