# /// script
# requires-python = "==3.11.*"
# dependencies = [
#     "aiohappyeyeballs==2.7.1",
#     "aiohttp==3.14.5",
#     "aiosignal==1.4.0",
#     "annotated-types==0.9.0",
#     "anyio==4.17.0",
#     "attrs==26.1.0",
#     "certifi==2026.10.19.post1",
#     "charset-normalizer==3.5.3",
#     "datasets==5.0.1",
#     "deepspeed==0.15.1",
#     "dill==0.4.1",
#     "docstring-parser==0.18.0",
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
#     "markupsafe==3.0.4",
#     "mpmath==1.3.0",
#     "multidict==7.3.0",
#     "multiprocess==0.70.19",
#     "networkx==3.6.1",
#     "ninja==1.13.2",
#     "numpy==2.4.6",
#     "nvidia-cublas-cu12==12.1.3.1",
#     "nvidia-cuda-cupti-cu12==12.1.105",
#     "nvidia-cuda-nvrtc-cu12==12.1.105",
#     "nvidia-cuda-runtime-cu12==12.1.105",
#     "nvidia-cudnn-cu12==8.9.2.26",
#     "nvidia-cufft-cu12==11.0.2.54",
#     "nvidia-curand-cu12==10.3.2.106",
#     "nvidia-cusolver-cu12==11.4.5.107",
#     "nvidia-cusparse-cu12==12.1.0.106",
#     "nvidia-nccl-cu12==2.20.5",
#     "nvidia-nvjitlink-cu12==12.9.86",
#     "nvidia-nvtx-cu12==12.1.105",
#     "packaging==26.4",
#     "pandas==3.1.2",
#     "peft==0.13.2",
#     "propcache==0.5.4",
#     "psutil==7.2.2",
#     "py-cpuinfo==9.0.0",
#     "pyarrow==27.0.0",
#     "pydantic==2.14.4",
#     "pydantic-core==2.50.5",
#     "python-dateutil==4.0.0",
#     "pyyaml==6.0.5",
#     "regex==2026.12.32",
#     "requests==2.34.2",
#     "safetensors==0.7.0",
#     "setuptools==84.2.1",
#     "sympy==1.14.0",
#     "tokenizers==0.20.3",
#     "torch==2.3.1",
#     "tqdm==4.70.2",
#     "transformers==4.45.2",
#     "triton==2.3.1",
#     "trl==0.11.4",
#     "typeguard==4.8.0",
#     "typing-extensions==4.16.0",
#     "typing-inspection==0.4.5",
#     "tyro==1.0.17",
#     "tzdata==2026.6",
#     "urllib3==2.8.1",
#     "xxhash==4.1.0",
#     "yarl==1.25.1",
# ]
#
# [tool.ftenv]
# bad = ["accelerate==0.34.2"]
# good = ["accelerate==1.0.0"]
# fails-with = "RuntimeError: Error\\(s\\) in loading state_dict for LlamaForCausalLM:"
# ///

import json
import subprocess
import sys

scenarios = ["fsdp1"]
command = ["ftenv", "smoke", "--python", sys.executable, "--cpu", "--json", "--scenario", ",".join(scenarios)]
result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=False).stdout)
assert not result["error"], " ".join(result["error"].split())
