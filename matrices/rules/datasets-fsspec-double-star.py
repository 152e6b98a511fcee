# /// script
# requires-python = "==3.11.*"
# dependencies = ["datasets==2.14.4"]
#
# [tool.ftenv]
# bad = ["fsspec==2023.12.0"]
# good = ["fsspec==2023.6.0"]
# date = 2023-12-05
# ///
from pathlib import Path

from datasets import load_dataset

Path("rows").mkdir()
Path("rows/train.jsonl").write_text('{"a": 1}\n{"a": 2}\n')
assert load_dataset("rows", split="train", cache_dir="cache").num_rows == 2
