"""One file a cadence. `CADENCES` maps the option that selects it to its class."""

from whenabouts.rules.cadences.base import Cadence, Values
from whenabouts.rules.cadences.daily import Daily
from whenabouts.rules.cadences.follows import Follows, Manual
from whenabouts.rules.cadences.gap import RandomGap
from whenabouts.rules.cadences.once import Once
from whenabouts.rules.cadences.pair import Pair
from whenabouts.rules.cadences.periodic import CronCadence, Every

CADENCES: dict[str, type[Cadence]] = {
    "cron": CronCadence,
    "once": Once,
    "every": Every,
    "random": RandomGap,
    "daily": Daily,
    "checkin": Pair,
    "follows": Follows,
    "manual": Manual,
}
_OPTIONS = frozenset(CADENCES)


def cadence_of(values: Values) -> type[Cadence]:
    (option,) = _OPTIONS.intersection(values)
    return CADENCES[option]
