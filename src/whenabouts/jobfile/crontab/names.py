"""Naming imported jobs after their commands."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from whenabouts.jobfile.crontab.parse import CrontabEntry

_MAX_NAME_LENGTH = 40
_MAX_WORDS = 3
_CHARACTERS_READ = 1000
_STEP_END = re.compile(r"&&|\|\||[;|]|\s#")
# A step that only waits, in whatever language.
_DELAY = re.compile(r"""\s-[cer]\s+(?:'[^']*sleep\b[^']*'|"[^"]*sleep\b[^"]*")(?=\s*(?:&&|;))""")
_PREPARATION = re.compile(
    r"cd|test|\[+|sleep|\.|source|export|umask|command|set|if|for|while|until|fi|done"
)
_WRAPPER = re.compile(
    r"env|exec|nice|ionice|nohup|chronic|flock|timeout|sudo|(?:ba|z)?sh|python[0-9.]*|php[0-9.]*"
    r"|perl|node|ruby|bundle|then|else|do|!"
)
# Programs whose first argument is the task.
_TASK_RUNNER = re.compile(r"manage|django-admin|artisan|console|rake|rails|occ|flask")
# What stands between a wrapper and its program: a flag, a number, a variable or a lock file.
_SETTING = re.compile(r"-.*|[0-9]+[smhd]?|\w+=.*|.*\.lock|.*/lock/.*")
_SCRIPT_ENDING = re.compile(r"\.(?:sh|py|php|pl|rb|js)$")
# Other arguments may be passwords or tokens, and a name is shown everywhere.
_PLAIN_WORD = re.compile(r"[^\W\d_]{1,16}")
_TASK = re.compile(r"[^\W\d_]{1,24}(?:[-_:][^\W\d_]{1,24})*")
_FREQUENCIES = {
    r"\d+ \* \* \* \*": "hourly",
    r"\d+ \d+ \* \* \*": "daily",
    r"\d+ \d+ \* \* \w+": "weekly",
    r"\d+ \d+ \d+ \* \*": "monthly",
    r"\d+ \d+ \d+ \w+ \*": "yearly",
}


def job_names(entries: Sequence[CrontabEntry]) -> list[str]:
    """Names made from the lines themselves, so they do not depend on the order of the lines."""
    names = stems = [_stem(entry.command) for entry in entries]
    for suffix in (_frequency, _time_of_day, _digest):
        uses = Counter(names)
        names = [
            f"{stem}-{ending}" if uses[name] > 1 and (ending := suffix(entry)) else name
            for name, stem, entry in zip(names, stems, entries, strict=True)
        ]
    taken: Counter[str] = Counter()
    numbered = []
    for name in names:
        taken[name] += 1
        # No stem or suffix has an underscore, so a numbered name cannot clash with another.
        numbered.append(name if taken[name] == 1 else f"{name}_{taken[name]}")
    return numbered


def _stem(command: str) -> str:
    """`backup-daily` for `cd /srv && nice ./backup.sh daily`."""
    for step in _STEP_END.split(_DELAY.sub("", command[:_CHARACTERS_READ])):
        words = [word.strip("(){}") for word in step.split()]
        words = list(dropwhile(_is_preamble, filter(None, words)))
        if words and not _PREPARATION.fullmatch(words[0].strip("'\"")):
            program = _SCRIPT_ENDING.sub("", _base_name(words[0]))
            chosen = [program, *takewhile(_PLAIN_WORD.fullmatch, words[1:_MAX_WORDS])]
            if _TASK_RUNNER.fullmatch(program) and words[1:] and _TASK.fullmatch(words[1]):
                chosen = [words[1]]
            if parts := re.findall(r"[^\W_]+", " ".join(chosen).lower()):
                return "-".join(parts)[:_MAX_NAME_LENGTH].rstrip("-")
    return "job"


def _is_preamble(word: str) -> bool:
    return bool(_WRAPPER.fullmatch(_base_name(word)) or _SETTING.fullmatch(word))


def _base_name(word: str) -> str:
    return word.strip("'\"").rpartition("/")[2]


def _frequency(entry: CrontabEntry) -> str | None:
    if entry.schedule.startswith("@"):
        return entry.schedule[1:].lower()
    matching = (word for form, word in _FREQUENCIES.items() if re.fullmatch(form, entry.schedule))
    return next(matching, None)


def _time_of_day(entry: CrontabEntry) -> str | None:
    found = re.fullmatch(r"(\d+) (\d+)(?: \S+){3}", entry.schedule)
    return f"at-{found[2]:0>2}{found[1]:0>2}" if found else None


def _digest(entry: CrontabEntry) -> str:
    text = "\n".join([entry.schedule.lower(), entry.command, entry.stdin])
    return hashlib.sha256(text.encode()).hexdigest()[:4]
