"""A two-week survey: prompts at drawn minutes of each participant's own daytime."""

import argparse
import csv
import sys
from datetime import date, timedelta
from pathlib import Path
from typing import Any, TextIO
from zoneinfo import ZoneInfo

from whenabouts import Run, Scheduler

HERE = Path(__file__).parent
DAYS = 14
PLANS: dict[str, dict[str, Any]] = {
    "daily": {"daily": "09:00..21:00", "times": 6, "min_gap": "1h"},
    "weekly": {"daily": "09:00..21:00", "on_days": "3 random days a week"},
}

scheduler = Scheduler(HERE / "study.db")


def send_prompt(run: Run, participant: str) -> None:
    # Call your SMS or push service here. A retry has the same key, so it can drop duplicates.
    print(f"prompt for {participant}, key {run.key}")


def enrol(scheduler: Scheduler, first_day: date, plan: str = "daily") -> int:
    with (HERE / "participants.csv").open(newline="", encoding="utf-8-sig") as file:
        jobs = scheduler.add_many(
            {
                "name": row["id"],
                "timezone": row["timezone"],
                **PLANS[plan],
                "not_before": first_day,
                "not_after": first_day + timedelta(days=DAYS - 1),
                "attempts": 3,
                "keep_history": "unlimited",
                "call": "study:send_prompt",
                "kwargs": {"participant": row["id"]},
            }
            for row in csv.DictReader(file)
        )
    return len(jobs)


def write_report(scheduler: Scheduler, file: TextIO) -> None:
    """A row a prompt, for its last attempt, in the participant's local time."""
    last_attempts = {record.key: record for record in reversed(scheduler.history(limit=0))}
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["participant", "planned", "actual", "delay_seconds", "outcome"])
    for record in sorted(last_attempts.values(), key=lambda record: (record.job, record.slot)):
        zone, actual, delay = ZoneInfo(record.timezone), "", ""
        if record.started_at:
            actual = record.started_at.astimezone(zone).isoformat(timespec="seconds")
            delay = f"{(record.started_at - record.slot).total_seconds():.0f}"
        planned = record.slot.astimezone(zone).isoformat()
        writer.writerow([record.job, planned, actual, delay, record.reason or record.outcome])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    enrolment = commands.add_parser("enrol")
    enrolment.add_argument("first_day", type=date.fromisoformat)
    enrolment.add_argument("--plan", choices=PLANS, default="daily")
    commands.add_parser("report")
    arguments = parser.parse_args()
    try:
        if arguments.command == "enrol":
            count = enrol(scheduler, arguments.first_day, arguments.plan)
            print(f"Enrolled {count} participants.")
        else:
            write_report(scheduler, sys.stdout)
    except ValueError as error:
        parser.error(str(error))
    finally:
        scheduler.close()


if __name__ == "__main__":
    main()
