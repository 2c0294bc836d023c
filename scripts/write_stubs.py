"""Writes the ops' methods in python/hotplan/_core.pyi, from the installed module."""

import re
import subprocess
import sys
from pathlib import Path

import hotplan

STUB = Path(__file__).parents[1] / "python/hotplan/_core.pyi"
SECTION = re.compile(r"(    # The ops, from .*?\n).*?(    # End of the ops)", re.DOTALL)


def main() -> None:
    methods = ""
    for name in hotplan._core._ops:
        signature = getattr(hotplan.Context, name).__nb_signature__[0][0]
        methods += f"    {signature}: ...\n"
    text = SECTION.sub(lambda found: found[1] + methods + found[2], STUB.read_text())
    STUB.write_text(text)
    subprocess.run([sys.executable, "-m", "ruff", "format", STUB], check=True)


if __name__ == "__main__":
    main()
