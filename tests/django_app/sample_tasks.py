"""Tasks for test_tasks.py. Importing this needs Django's settings."""

import asyncio

import django

from whenabouts.django import scheduler

if django.VERSION < (6,):
    import django_tasks as interface
    from django_tasks import exceptions, signals
else:
    from django import tasks as interface
    from django.tasks import exceptions, signals

__all__ = ["exceptions", "interface", "signals"]

task = interface.task


class Declined(Exception):
    pass


@task
def echo(*args, **kwargs):
    return [args, kwargs]


@task
async def echo_later(value):
    await asyncio.sleep(0)
    return value


@task
def decline(grouped=False):
    try:
        {}["card"]
    except KeyError as error:
        if grouped:
            raise ExceptionGroup("several", [Declined()]) from error
        raise Declined("no funds\nValueError: not this one") from error


@task
async def decline_later():
    raise Declined("no funds")


@task(takes_context=True)
def succeed_second_time(context):
    if context.attempt == 1:
        raise Declined
    return [context.attempt, context.task_result.id, len(context.task_result.errors)]


@task(takes_context=True)
def own_status(context):
    return own_status.get_result(context.task_result.id).status


@task
def produce(kind):
    return {"large": "x" * 70_000, "set": {1}, "nan": float("nan"), "keys": {1: (2,)}}[kind]


@task
def take_an_hour():
    scheduler.sleep("1h")


@task
async def wait_for_ever():
    await asyncio.Event().wait()


@task
def leave(code):
    raise SystemExit(code)


def double(number):
    return 2 * number


double_task = task(double)
nameless = task(lambda: None)
