"""A chat in the terminal, with a model that can schedule its own wake-ups.

Put a call to your model in `ask_model`, and run `python chat.py`. The jobs are kept in chat.db, so
they outlive the program. The conversation is kept only in memory.
"""

import json
import sys
import threading
from collections.abc import Callable
from typing import Any

from whenabouts import Scheduler
from whenabouts.agents import Limits, Toolkit

Json = dict[str, Any]
Model = Callable[[list[Json], list[Json]], Json]

MAX_STEPS = 10
CHATS: dict[str, "Chat"] = {}


def ask_model(messages: list[Json], tools: list[Json]) -> Json:
    """Give your model the conversation and the tools, and return its next step.

    That is `{"text": "..."}` to answer, or `{"tool": name, "arguments": {...}}` to call a tool.
    """
    return {"text": "No model is plugged in yet. Call yours in ask_model, in chat.py."}


class Chat:
    def __init__(self, scheduler: Scheduler, owner: str, model: Model) -> None:
        self.model = model
        self.messages: list[Json] = []
        self.tools = Toolkit(
            scheduler, owner=owner, deliver={"call": wake}, limits=Limits(max_jobs=5)
        )
        # A wake-up comes on another thread, perhaps in the middle of the user's turn.
        self.lock = threading.Lock()
        CHATS[owner] = self

    def take_turn(self, text: str) -> None:
        with self.lock:
            # A copy, so that a turn which fails and is retried does not appear twice.
            messages: list[Json] = [*self.messages, {"role": "user", "text": text}]
            for _ in range(MAX_STEPS):
                step = self.model(messages, self.tools.definitions())
                messages.append({"role": "assistant", **step})
                if "tool" not in step:
                    print(step["text"], flush=True)
                    break
                answer = self.tools.call(step["tool"], step.get("arguments"))
                messages.append({"role": "tool", "text": json.dumps(answer, ensure_ascii=False)})
            else:
                print(f"The model gave no answer in {MAX_STEPS} steps.", flush=True)
            self.messages = messages


def wake(wakeup: Json) -> None:
    """If the model cannot be reached, this raises, and the wake-up is tried again."""
    text = f"[Your wake-up {wakeup['name']}, at {wakeup['now']}] {wakeup['prompt']}"
    CHATS[wakeup["owner"]].take_turn(text)


def main() -> None:
    scheduler = Scheduler("chat.db")
    chat = Chat(scheduler, "terminal", ask_model)
    with scheduler:
        for line in sys.stdin:
            if line.strip():
                chat.take_turn(line.strip())


if __name__ == "__main__":
    main()
