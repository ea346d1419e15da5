import pytest

from replay_console.gui.model.recording import covering


@pytest.mark.parametrize(
    ("subjects", "pattern"),
    [(["a.*"], "a.*"), (["a.b.c", "a.b.d"], "a.b.>"), (["a.b", "a.b.c"], "a.>"), (["a.x", "b.x"], ">")],
)
def test_one_pattern_covers_the_subjects_of_every_output(subjects, pattern):
    assert covering(subjects) == pattern
