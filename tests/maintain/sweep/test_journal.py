import datetime

from ftenv.database.database import load_database
from ftenv.database.sweeps import Boundary, SweptStack
from ftenv.maintain.sweep.journal import SweepJournal
from ftenv.maintain.sweep.training import PLAN

MESSAGE = 'KeyError: "a"\n\tand a \\ too, ü'
STACK = SweptStack("trl==9.0", datetime.date(2026, 1, 1), "torch==2.5.1 trl==9.0", "ddp", {"sft-eos": MESSAGE})
BOUNDARY = Boundary("sft-eos", "trl==8.0", "trl==9.0", good="", bad="trl==9.0", exact=False)


def test_what_was_written_is_done_for_the_next_sweep_and_adds_to_the_bundled_stacks(tmp_path):
    bundled = load_database()
    at_the_same_time = [SweepJournal(tmp_path, PLAN, bundled) for _ in range(2)]
    for journal in at_the_same_time:
        journal.add_stack(STACK)
        journal.add_boundary(BOUNDARY)

    again = SweepJournal(tmp_path, PLAN, bundled)

    assert again.stacks == journal.stacks
    assert again.boundaries == journal.boundaries
    assert STACK in again.stacks
    assert BOUNDARY in again.boundaries
    assert len(load_database(tmp_path).swept_stacks) == len(bundled.swept_stacks) + 1
