import pytest
from msgspec.structs import replace

from replay_console.core import JobError, Replay


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"fault": ["drop=101%"]}, "over 100%"),
        ({"fault": ["lose=1%"]}, "not one of drop"),
        ({"fault": ["drop=5"]}, "as in drop=5%"),
        ({"fault": ["drop=1%:3"]}, "only reorder and delay"),
        ({"fault": ["reorder=1%:0"]}, "from 1 to"),
        ({"fault": ["delay=1%:5"]}, "give a unit"),
        ({"fault": ["drop=1%", "drop=2%"]}, "twice"),
        ({"fault": ["corrupt=1%"], "out_format": "csv"}, "only jsonl and text"),
        ({"fault": []}, "needs --fault"),
    ],
)
def test_a_wrong_fault_is_refused_with_its_cause(job, options, cause):
    with pytest.raises(JobError, match=cause):
        Replay(replace(job, out="-", **options)).initialize()
