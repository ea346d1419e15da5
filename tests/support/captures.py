"""Writes captures, sharing no code with the product."""

import json


def write_capture(path, messages, gap=1):
    """`messages` are subjects with their texts and header lines, `gap` nanoseconds apart."""
    lines = [{"format": "replay-console-capture", "version": 1}]
    for number, (subject, text, headers) in enumerate(messages):
        lines.append({"time": 10**18 + number * gap, "subject": subject, "headers": headers, "text": text})
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return str(path)
