"""How often a bare token in a URL's path is caught, and how much ordinary code is taken for a secret.

Usage: scrub.py [FOLDER of Python source]...
"""

import random
import string
import sys
from pathlib import Path

from ftenv.core.secrets.text import holds_secret, scrub

ALPHABETS = {
    "letters and digits": string.ascii_letters + string.digits,
    "with - and _": string.ascii_letters + string.digits + "-_",
    "hexadecimal": "0123456789abcdef",
}
LENGTHS = (16, 20, 32, 40)
TRIES = 2000


def caught(alphabet, length, chance):
    tokens = ("".join(chance.choices(alphabet, k=length)) for _ in range(TRIES))
    return sum(holds_secret(f"https://pkgs.example/{token}/simple") for token in tokens) / TRIES


def main():
    chance = random.Random(1)
    for name, alphabet in ALPHABETS.items():
        print(name, *(f"{length}: {caught(alphabet, length, chance):.0%}" for length in LENGTHS), sep="  ")
    for folder in map(Path, sys.argv[1:]):
        lines = [line for file in folder.rglob("*.py") for line in file.read_text(errors="replace").splitlines()]
        changed = {line for line in set(lines) if scrub(line) != line}
        print(f"{folder}: {sum(line in changed for line in lines)} of {len(lines)} lines changed")


if __name__ == "__main__":
    main()
