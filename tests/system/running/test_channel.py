import os
import time
from contextlib import closing

from ftenv.system.running.channel import Channel
from ftenv.system.running.log import ScrubbedLines


class SlowToWake(Channel):
    def _has_output(self):
        time.sleep(0.03)
        return super()._has_output()


def test_earlier_output_is_kept_before_an_error(tmp_path):
    kept = []
    with (
        (tmp_path / "shown").open("wb") as shown,
        closing(SlowToWake(shown.fileno(), ScrubbedLines(kept.append))) as output,
        closing(Channel(shown.fileno(), ScrubbedLines(kept.append), after=output)) as errors,
    ):
        os.write(output.inlet, b"step 1\n")
        os.write(errors.inlet, b"ValueError: odd\n")
    assert kept == ["step 1\n", "ValueError: odd\n"]
