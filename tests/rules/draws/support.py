from collections import Counter, defaultdict
from datetime import timedelta
from itertools import takewhile
from math import sqrt

from tests.scheduler.support import at
from whenabouts import Schedule


def by_date(first, days, **options):
    """The slots of whole days, by their local date."""
    schedule = Schedule(**{"timezone": "UTC", "seed": "draws", **options})
    start = at(first)
    end, found = start + timedelta(days=days), defaultdict(list)
    for slot in takewhile(lambda s: s.at < end, schedule.upcoming(start - timedelta(seconds=1))):
        found[slot.local.date().isoformat()].append(slot)
    return found


def follows(samples, weights):
    """Pearson's chi-square test, which wrongly rejects about one sample in 10,000."""
    seen = Counter(samples)
    if not seen.keys() <= weights.keys():
        return False
    scale = seen.total() / sum(weights.values())
    assert min(weights.values()) * scale >= 5, "too few samples for this test"
    statistic = sum((seen[cell] - w * scale) ** 2 / (w * scale) for cell, w in weights.items())
    freedom = len(weights) - 1
    # The Wilson-Hilferty approximation of the quantile.
    variance = 2 / (9 * freedom)
    return statistic < freedom * (1 - variance + 3.72 * sqrt(variance)) ** 3


def is_uniform(samples, cells):
    return follows(samples, dict.fromkeys(cells, 1))
