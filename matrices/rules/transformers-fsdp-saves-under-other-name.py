# /// script
# requires-python = "==3.11.*"
# dependencies = [
#     "huggingface-hub==0.17.3",
#     "numpy==2.4.6",
#     "setuptools==84.2.1",
#     "torch==2.3.1",
#     "transformers==4.35.2",
# ]
#
# [tool.ftenv]
# bad = ["accelerate==0.25.0"]
# good = ["accelerate==0.24.1"]
# date = 2026-12-31
# fails-with = "OSError: Error no file named pytorch_model\\.bin, tf_model\\.h5, model\\.ckpt\\.index or flax_model\\.msgpack found in directory"
# ///

import json
import subprocess
import sys

scenarios = ["fsdp1"]
command = ["ftenv", "smoke", "--python", sys.executable, "--cpu", "--json", "--scenario", ",".join(scenarios)]
result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
assert not result["error"], " ".join(result["error"].split())
