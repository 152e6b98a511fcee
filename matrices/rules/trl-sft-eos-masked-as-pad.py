# /// script
# requires-python = "==3.11.*"
# dependencies = [
#     "accelerate==1.6.0",
#     "aiohappyeyeballs==2.7.1",
#     "aiohttp==3.14.5",
#     "aiosignal==1.4.0",
#     "annotated-types==0.9.0",
#     "anyio==4.17.0",
#     "attrs==26.1.0",
#     "certifi==2026.10.19.post1",
#     "charset-normalizer==3.5.3",
#     "datasets==5.0.1",
#     "deepspeed==0.16.5",
#     "dill==0.4.1",
#     "einops==0.8.2",
#     "filelock==4.7.0",
#     "frozenlist==1.8.0",
#     "fsspec==2026.6.0",
#     "h11==0.16.0",
#     "hf-xet==1.8.2",
#     "hjson==3.1.0",
#     "httpcore==1.0.9",
#     "httpx==0.29.0",
#     "huggingface-hub==0.36.2",
#     "idna==3.22",
#     "jinja2==3.1.6",
#     "markdown-it-py==4.4.0",
#     "markupsafe==3.0.4",
#     "mdurl==0.1.2",
#     "mpmath==1.3.0",
#     "msgpack==1.2.4",
#     "multidict==7.3.0",
#     "multiprocess==0.70.19",
#     "networkx==3.6.1",
#     "ninja==1.13.2",
#     "numpy==2.4.6",
#     "nvidia-cublas-cu12==12.4.5.8",
#     "nvidia-cuda-cupti-cu12==12.4.127",
#     "nvidia-cuda-nvrtc-cu12==12.4.127",
#     "nvidia-cuda-runtime-cu12==12.4.127",
#     "nvidia-cudnn-cu12==9.1.0.70",
#     "nvidia-cufft-cu12==11.2.1.3",
#     "nvidia-curand-cu12==10.3.5.147",
#     "nvidia-cusolver-cu12==11.6.1.9",
#     "nvidia-cusparse-cu12==12.3.1.170",
#     "nvidia-cusparselt-cu12==0.6.2",
#     "nvidia-ml-py==13.620.70",
#     "nvidia-nccl-cu12==2.21.5",
#     "nvidia-nvjitlink-cu12==12.4.127",
#     "nvidia-nvtx-cu12==12.4.127",
#     "packaging==26.4",
#     "pandas==3.1.2",
#     "peft==0.15.1",
#     "propcache==0.5.4",
#     "psutil==7.2.2",
#     "py-cpuinfo==9.0.0",
#     "pyarrow==27.0.0",
#     "pydantic==2.14.4",
#     "pydantic-core==2.50.5",
#     "pygments==2.21.1",
#     "python-dateutil==4.0.0",
#     "pyyaml==6.0.5",
#     "regex==2026.12.32",
#     "requests==2.34.2",
#     "rich==15.0.0",
#     "safetensors==0.8.0",
#     "setuptools==84.2.1",
#     "sympy==1.13.1",
#     "tokenizers==0.21.4",
#     "torch==2.6.0",
#     "tqdm==4.70.2",
#     "transformers==4.50.3",
#     "triton==3.2.0",
#     "typing-extensions==4.16.0",
#     "typing-inspection==0.4.5",
#     "tzdata==2026.6",
#     "urllib3==2.8.1",
#     "xxhash==4.1.0",
#     "yarl==1.25.1",
# ]
#
# [tool.ftenv]
# bad = ["trl==0.16.0"]
# good = ["trl==0.16.1"]
# fails-with = "when the end\\-of\\-sequence token also pads, it is a label in [\\d.e+-]+ of [\\d.e+-]+ examples: the model does"
# ///

import json
import subprocess
import sys

scenarios = ["sft-eos"]
command = ["ftenv", "smoke", "--python", sys.executable, "--cpu", "--json", "--scenario", ",".join(scenarios)]
result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
assert not result["error"], " ".join(result["error"].split())
