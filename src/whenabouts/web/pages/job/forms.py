"""The buttons of a job's page, and the questions that some of them ask first."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from starlette.requests import Request
from starlette.responses import Response

from whenabouts.errors import ScheduleError
from whenabouts.messages import Message
from whenabouts.rules.attempt import RunKind
from whenabouts.web.pages import formats, render
from whenabouts.web.pages.job.notices import DONE
from whenabouts.web.pages.job.show import address, show
from whenabouts.web.requests import chosen_action, facade_of, field, scheduler_of

_FIELDS = ("action", "kind", "key", "until", "first", "last", "slots", "confirmed")


class Question(NamedTuple):
    text: Message
    field: str
    answers: dict[str, Message]
    """For each button, the value that it gives the field, and its label."""


def answer(request: Request, name: str) -> Response:
    action = chosen_action(request, tuple(DONE))
    typed = {each: field(request, each) for each in _FIELDS}
    try:
        question = _question(request, name, typed)
        warnings = () if question else _perform(request, name, typed)
    except ScheduleError as error:
        question = _question_to_force(error.reason)
        if question is None:
            return show(request, name, 400, refusal=error.render(), typed=typed)
    if question:
        return show(request, name, question=question, typed=typed)
    done = Message(DONE[action]).render()
    return render.redirect(request, address(request, name), done, warnings)


def _question(request: Request, name: str, typed: dict[str, str]) -> Question | None:
    action = typed["action"]
    if action == "cancel" and not typed["confirmed"]:
        yes = {"1": Message("web.confirm_cancel")}
        return Question(Message("web.ask_cancel"), "confirmed", yes)
    if typed["slots"]:
        return None
    if action == "replay_skips":
        count = facade_of(request).replay_skips(name, typed["key"], dry_run=True)
        if count > 1:
            number = formats.number(count)
            answers = {
                "newest": Message("job_page.replay_newest"),
                "all": Message("job_page.replay_all", number=number),
            }
            return Question(Message("job_page.ask_replay", number=number), "slots", answers)
    if action == "backfill":
        return _question_to_backfill(request, name, typed)
    return None


def _question_to_backfill(request: Request, name: str, typed: dict[str, str]) -> Question:
    slots = scheduler_of(request).backfill(
        name, typed["first"], typed["last"] or None, dry_run=True, force=True
    )
    if not slots:
        raise ScheduleError(Message("backfill.nothing", job=name))
    now = render.now(request)
    first, last = (formats.moment(s.at, str(s.local.tzinfo), now) for s in (slots[0], slots[-1]))
    text = Message(
        "job_page.ask_backfill", number=formats.number(len(slots)), first=first, last=last
    )
    return Question(text, "slots", {"all": Message("job_page.confirm_backfill")})


def _question_to_force(refusal: Message) -> Question | None:
    if refusal.key in ("job.absent", "backfill.absent"):
        text = Message("web.ask_force", absence=refusal.fields["absence"])
    elif refusal.key == "backfill.pruned":
        text = Message("job_page.ask_pruned", before=refusal.fields["before"])
    else:
        return None
    return Question(text, "confirmed", {"1": Message("web.confirm_force")})


def _perform(request: Request, name: str, typed: dict[str, str]) -> Sequence[str]:
    """Returns the warnings."""
    scheduler = scheduler_of(request)
    force, key = bool(typed["confirmed"]), typed["key"] or None
    match typed["action"]:
        case "trigger":
            kind = cast(RunKind | None, typed["kind"] or None)  # `trigger` checks it.
            return scheduler.trigger(name, kind=kind, force=force).warnings
        case "replay":
            return scheduler.replay(name, key, force=force).warnings
        case "replay_skips":
            only_newest = typed["slots"] != "all"
            facade_of(request).replay_skips(name, typed["key"], only_newest, force=force)
            return ()
        case "backfill":
            scheduler.backfill(name, typed["first"], typed["last"] or None, force=force)
            return ()
        case "stop":
            return scheduler.stop_run(name, key).warnings
        case "skip":
            return scheduler.skip(name).warnings
        case "pause":
            return scheduler.pause(name).warnings
        case "pause_until":
            return scheduler.pause(name, typed["until"]).warnings
        case "resume":
            return scheduler.resume(name).warnings
        case _:
            return scheduler.cancel(name).warnings
