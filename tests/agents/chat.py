"""An owner's toolkit on a fake clock, with the wake-ups that it has delivered."""

import json
from datetime import datetime

from whenabouts.agents import Limits, Toolkit

START = "2027-03-01T10:00:00+01:00"  # A Monday. Berlin's clocks go forward on the 28th.


class Chat:
    def __init__(self, scheduler, owner="chat-17", **limits):
        self.scheduler, self.wakeups = scheduler, []
        self.on_wakeup = lambda wakeup: None

        def wake(wakeup):
            self.wakeups.append(wakeup)
            self.on_wakeup(wakeup)

        self.tools = Toolkit(
            scheduler,
            owner=owner,
            timezone="Europe/Berlin",
            deliver={"call": wake},
            limits=Limits(**limits),
        )

    def answer(self, tool, arguments):
        answer = self.tools.call(tool, arguments)
        assert json.loads(json.dumps(answer, ensure_ascii=False).encode()) == answer
        assert datetime.fromisoformat(answer["now"]) == self.scheduler.now.replace(microsecond=0)
        return answer

    def call(self, tool, **arguments):
        answer = self.answer(tool, arguments)
        assert "error" not in answer
        return answer

    def schedule(self, when, name="hello", prompt="Say hello.", **arguments):
        return self.call("schedule", name=name, prompt=prompt, when=when, **arguments)

    def refusal(self, when, name="hello", prompt="Say hello.", **arguments):
        """The error of a `schedule`, which must have changed nothing."""
        before = self.scheduler.jobs()
        answer = self.answer("schedule", dict(name=name, prompt=prompt, when=when, **arguments))
        assert self.scheduler.jobs() == before
        return answer["error"]

    def times(self, field="now"):
        return [datetime.fromisoformat(wakeup[field]) for wakeup in self.wakeups]
