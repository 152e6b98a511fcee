# /// script
# requires-python = "==3.11.*"
# dependencies = [
#     "huggingface-hub==0.36.2",
#     "numpy==2.4.6",
#     "setuptools==84.2.1",
#     "torch==2.3.1",
#     "transformers==4.32.1",
# ]
#
# [tool.ftenv]
# bad = ["accelerate==0.21.0"]
# good = ["accelerate==0.22.0"]
# date = 2026-12-31
# fails-with = "TypeError: FullyShardedDataParallel\\.__init__\\(\\) got an unexpected keyword argument 'ignored_parameters'"
# ///

import json
import subprocess
import sys

scenarios = ["fsdp1"]
command = ["ftenv", "smoke", "--python", sys.executable, "--cpu", "--json", "--scenario", ",".join(scenarios)]
result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
assert not result["error"], " ".join(result["error"].split())
