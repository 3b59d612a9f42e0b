"""Names for a crontab's jobs, which do not depend on the order of its lines."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from itertools import dropwhile, takewhile

from whenabouts.jobfile.crontab_lines import CrontabEntry

_LONGEST = 40
_MAX_WORDS = 3
_CHARACTERS_READ = 1000
_STEP_END = re.compile(r"&&|\|\||[;|]|\s#")
_PREPARATION = re.compile(r"cd|test|\[+|sleep|\.|source|export|umask|command")
_WRAPPER = re.compile(
    r"env|exec|nice|ionice|nohup|chronic|flock|timeout|sudo|(?:ba|z)?sh|python[0-9.]*|php|perl|node"
)
# What stands between a wrapper and its program: a flag, a number, a variable or a lock file.
_SETTING = re.compile(r"-.*|[0-9]+[smhd]?|\w+=.*|.*\.lock|.*/lock/.*")
_SCRIPT_ENDING = re.compile(r"\.(?:sh|py|php|pl|rb|js)$")
# Other arguments may be passwords or tokens, and a name is shown everywhere.
_PLAIN_WORD = re.compile(r"[^\W\d_]{1,16}")


def job_names(entries: Sequence[CrontabEntry]) -> list[str]:
    stems = [_stem(entry.command) for entry in entries]
    uses = Counter(stems)
    taken: Counter[str] = Counter()
    names = []
    for stem, entry in zip(stems, entries, strict=True):
        name = stem if uses[stem] == 1 else f"{stem}-{_mark(entry)}"
        taken[name] += 1
        # No stem or mark has an underscore, so a numbered name is nobody else's.
        names.append(name if taken[name] == 1 else f"{name}_{taken[name]}")
    return names


def _stem(command: str) -> str:
    for step in _STEP_END.split(command[:_CHARACTERS_READ]):
        words = list(dropwhile(_is_preamble, filter(None, (w.strip("(){}") for w in step.split()))))
        if words and not _PREPARATION.fullmatch(words[0]):
            program = _SCRIPT_ENDING.sub("", _base_name(words[0]))
            arguments = takewhile(_PLAIN_WORD.fullmatch, words[1:_MAX_WORDS])
            parts = re.findall(r"[^\W_]+", " ".join([program, *arguments]).lower())
            if parts:
                return "-".join(parts)[:_LONGEST].rstrip("-")
    return "job"


def _is_preamble(word: str) -> bool:
    return bool(_WRAPPER.fullmatch(_base_name(word)) or _SETTING.fullmatch(word))


def _base_name(word: str) -> str:
    return word.strip("'\"").rpartition("/")[2]


def _mark(entry: CrontabEntry) -> str:
    if entry.schedule.startswith("@"):
        return entry.schedule[1:].lower()
    text = "\n".join([entry.schedule.lower(), entry.command, entry.stdin])
    return hashlib.sha256(text.encode()).hexdigest()[:4]
