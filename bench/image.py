"""`ftenv build` beside a plain Dockerfile, on a full stack: cold, after a change of transformers, size and start-up.

Usage: python bench/image.py [BASE]. It needs about 25 GB, and uses whichever builder `docker build` does.
"""

import json
import statistics
import subprocess
import sys
import time
import uuid
from pathlib import Path
from tempfile import TemporaryDirectory

from ftenv.commands.build_image.private import certificates

BASE = "ftenv-bench:base"
COLD = "ftenv-bench:cold"
BUMPED = "ftenv-bench:bumped"
PLAIN = "ftenv-bench:plain"
PLAIN_DOCKERFILE = """FROM {base}
RUN apt-get update && apt-get install -y --no-install-recommends g++ python3-dev && python3 -m venv /venv
COPY requirements.lock.txt ca.pem /
RUN /venv/bin/pip install --no-cache-dir --no-deps $([ -s /ca.pem ] && echo --cert /ca.pem) -r /requirements.lock.txt
"""
WHEELS = "import importlib.metadata as m; print(sum(f.size or 0 for d in m.distributions() for f in d.files))"


def run(*command, stdin=None):
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, text=True, check=True).stdout.strip()


def ftenv(*words):
    return json.loads(run(sys.executable, "-m", "ftenv", *words, "--json"))


def timed(*command, stdin=None):
    started = time.monotonic()
    run(*command, stdin=stdin)
    return time.monotonic() - started


def inspected(image):
    return json.loads(run("docker", "image", "inspect", image))[0]


def total(image, *command):
    return sum(map(int, run("docker", "run", "--rm", "--entrypoint=", image, *command).split()))


def main(base, folder):
    # A base of its own makes the first builds cold, and leaves the second ones their cache.
    run("docker", "build", "-t", BASE, "-", stdin=f"FROM {base}\nRUN echo {uuid.uuid4()} > /fresh")
    lock = ("lock", "trl", "datasets", "--with=qlora,zero3", "--gpu=H100", "--driver=580", "--python-version=3.11")
    newest = ftenv(*lock, "transformers", "-o", folder)["packages"]["transformers"]
    cold = ftenv("build", folder, "--base", BASE, "-t", COLD)
    Path(folder, "ca.pem").write_text(certificates(None) or "")
    plain = timed("docker", "build", "-t", PLAIN, "-f", "-", folder, stdin=PLAIN_DOCKERFILE.format(base=BASE))
    ftenv(*lock, f"transformers<{newest}", "-o", folder)
    bumped = ftenv("build", folder, "--base", BASE, "-t", BUMPED)

    before = inspected(COLD)["RootFS"]["Layers"]
    after = inspected(BUMPED)["RootFS"]["Layers"]
    dpkg = ("dpkg-query", "--show", "--showformat=${Installed-Size}\n")
    parts = {
        "base": inspected(BASE)["Size"],
        "system packages": 1024 * (total(COLD, *dpkg) - total(BASE, *dpkg)),
        "wheels": total(COLD, "python", "-c", WHEELS),
        "nvcc's wheels": total(COLD, "sh", "-c", "du -sb /opt/cuda | cut -f1"),
    }
    loop = "for i in $(seq 21); do a=$(date +%s%N); sh /opt/ftenv/entrypoint.sh true 2>/dev/null; echo $(($(date +%s%N) - a)); done"  # noqa: E501
    starts = map(int, run("docker", "run", "--rm", "--entrypoint=", COLD, "sh", "-c", loop).split())

    print(f"cold: {cold['build_seconds']:.0f} s; the plain Dockerfile, with no nvcc: {plain:.0f} s")
    share = bumped["build_seconds"] / cold["build_seconds"]
    print(f"new transformers: {bumped['build_seconds']:.0f} s, {share:.0%} of cold")
    print(f"layers with the same digest: {len(set(before) & set(after))} of {len(after)}")
    print(f"size: {cold['size'] / 1e9:.2f} GB, {cold['size'] / sum(parts.values()):.3f} of its parts:")
    for name, size in parts.items():
        print(f"  {name}: {size / 1e9:.2f} GB")
    print(f"the plain Dockerfile's size: {inspected(PLAIN)['Size'] / 1e9:.2f} GB")
    print(f"start-up check: {statistics.median(starts) / 1e6:.0f} ms")
    run("docker", "rmi", COLD, BUMPED, PLAIN, BASE)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        main(sys.argv[1] if sys.argv[1:] else "python:3.11-slim-bookworm", scratch)
