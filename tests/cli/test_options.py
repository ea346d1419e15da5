import os


def test_help_is_grouped_and_completion_knows_the_options(command):
    shown = command("play", "--help").stdout
    assert all(
        heading in shown for heading in ("Source:", "Pace:", "Destination:", "Examples:", "Exit codes:")
    )
    assert shown.index("Common:") < shown.index("--server URL") < shown.index("Source:")
    typed = {"_REPLAY_CONSOLE_COMPLETE": "bash_complete", "COMP_WORDS": "replay-console play --format js"}
    assert command(env={**os.environ, **typed, "COMP_CWORD": "3"}).stdout.split() == [
        "plain,json",
        "plain,jsonl",
    ]
