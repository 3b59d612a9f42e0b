"""How one scheduler process works."""

from dataclasses import dataclass, field

from whenabouts.rules.instants import SECOND

_SLOWEST_HEARTBEAT = 5 * SECOND


@dataclass(frozen=True)
class Settings:
    workers: int = 32
    queues: tuple[str, ...] = ("default",)
    tags: tuple[str, ...] = ()
    lease: int = 30 * SECOND
    shutdown_timeout: int = 30 * SECOND
    heartbeat_url: str | None = field(default=None, repr=False)
    only_job: str | None = None
    only_key: str | None = None

    @property
    def heartbeat(self) -> int:
        return min(self.lease // 3, _SLOWEST_HEARTBEAT)

    @property
    def max_at_once(self) -> int:
        """For one job with `overlap = "allow"`: if it hangs, workers are left for the others."""
        return max(2, self.workers * 3 // 4)
