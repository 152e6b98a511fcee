# /// script
# requires-python = "==3.11.*"
# dependencies = [
#     "accelerate==1.12.0",
#     "annotated-doc==0.0.7",
#     "annotated-types==0.9.0",
#     "anyio==4.17.0",
#     "certifi==2026.10.19.post1",
#     "click==8.5.1",
#     "datasets==5.2.0",
#     "dill==0.4.1",
#     "einops==0.8.2",
#     "filelock==4.7.0",
#     "fsspec==2026.9.0",
#     "h11==0.16.0",
#     "hf-xet==1.8.2",
#     "hjson==3.1.0",
#     "httpcore==1.0.9",
#     "httpx==0.29.0",
#     "huggingface-hub==1.33.0",
#     "idna==3.22",
#     "jinja2==3.1.6",
#     "markdown-it-py==4.4.0",
#     "markupsafe==3.0.4",
#     "mdurl==0.1.2",
#     "mpmath==1.3.0",
#     "msgpack==1.2.4",
#     "multiprocess==0.70.19",
#     "networkx==3.6.1",
#     "ninja==1.13.2",
#     "numpy==2.4.6",
#     "nvidia-cublas-cu12==12.8.4.1",
#     "nvidia-cuda-cupti-cu12==12.8.90",
#     "nvidia-cuda-nvrtc-cu12==12.8.93",
#     "nvidia-cuda-runtime-cu12==12.8.90",
#     "nvidia-cudnn-cu12==9.10.2.21",
#     "nvidia-cufft-cu12==11.3.3.83",
#     "nvidia-cufile-cu12==1.13.1.3",
#     "nvidia-curand-cu12==10.3.9.90",
#     "nvidia-cusolver-cu12==11.7.3.90",
#     "nvidia-cusparse-cu12==12.5.8.93",
#     "nvidia-cusparselt-cu12==0.7.1",
#     "nvidia-nccl-cu12==2.27.5",
#     "nvidia-nvjitlink-cu12==12.8.93",
#     "nvidia-nvshmem-cu12==3.3.20",
#     "nvidia-nvtx-cu12==12.8.90",
#     "packaging==26.4",
#     "pandas==3.1.2",
#     "peft==0.19.1",
#     "psutil==7.2.2",
#     "py-cpuinfo==9.0.0",
#     "pyarrow==27.0.0",
#     "pydantic==2.14.4",
#     "pydantic-core==2.50.5",
#     "pygments==2.21.1",
#     "python-dateutil==4.0.0",
#     "pyyaml==6.0.5",
#     "regex==2026.12.32",
#     "rich==15.0.0",
#     "safetensors==0.8.0",
#     "shellingham==1.5.4",
#     "sympy==1.14.0",
#     "tokenizers==0.22.2",
#     "torch==2.9.1",
#     "tqdm==4.70.2",
#     "transformers==5.7.0",
#     "triton==3.5.1",
#     "trl==1.3.0",
#     "typer==0.34.0",
#     "typing-extensions==4.16.0",
#     "typing-inspection==0.4.5",
#     "tzdata==2026.6",
#     "xxhash==4.1.0",
# ]
#
# [tool.ftenv]
# bad = ["deepspeed==0.18.7"]
# good = ["deepspeed==0.18.6"]
# fails-with = "RuntimeError: Output [\\d.e+-]+ of SplitBackward0 is a view and is being modified inplace\\. This view is the output"
# ///

import json
import subprocess
import sys

scenarios = ["zero2"]
command = ["ftenv", "smoke", "--python", sys.executable, "--cpu", "--json", "--scenario", ",".join(scenarios)]
result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
assert not result["error"], " ".join(result["error"].split())
