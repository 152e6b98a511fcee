from pathlib import Path

ROOT = Path(__file__).parents[2]
FORMAT1 = ROOT / "tests/commands/lock/format1"
"""Files as the release that introduced format 1 wrote them."""
