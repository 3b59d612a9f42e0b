"""What `doctor` reports, and how several findings are kept short."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from whenabouts.messages import Message

OK, DEGRADED, FAILED = "ok", "degraded", "failed"
MAX_EXAMINED = 2_000
MAX_SHOWN = 5


@dataclass(frozen=True, slots=True)
class Check:
    check: str
    status: str
    message: str
    fix: str | None = None


class Finding(NamedTuple):
    status: str
    message: Message
    fix: Message | None = None


def about(name: str, jobs: int, problem: Message) -> Message:
    if jobs > 1:
        return Message("doctor.about_many", job=name, others=jobs - 1, problem=problem)
    return Message("job.about", job=name, problem=problem)


def report(
    check: str, findings: Iterable[Finding], fine: Message | None = None, unread: int = 0
) -> list[Check]:
    """The worst few findings, or `fine` when there are none. `unread` counts further ones."""
    found = sorted(findings, key=lambda finding: (FAILED, DEGRADED, OK).index(finding.status))
    if len(found) > MAX_SHOWN + 1:
        more = Message("doctor.more", number=len(found) + unread - MAX_SHOWN)
        found[MAX_SHOWN:] = [Finding(found[MAX_SHOWN].status, more)]
    if fine and not found:
        found = [Finding(OK, fine)]
    return [
        Check(check, status, message.render(), fix.render() if fix else None)
        for status, message, fix in found
    ]
