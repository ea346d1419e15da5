"""Plays a job with faults, and reads its log."""

import json

from replay_console.core import play

EVERY_KIND = ["drop=5%", "duplicate=10%", "reorder=10%:20", "delay=1%:1ms", "corrupt=5%"]


def sent(job, **options):
    messages = []
    return play(job, output=messages.append, **options), [message.data for message in messages]


def logged(job):
    with open(job.fault_log) as lines:
        return list(map(json.loads, lines))
