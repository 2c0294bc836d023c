"""The pages of the manual, and their fenced blocks.

Usage: manual.py FOLDER, which writes each C++ block to FOLDER/<name>.inc
"""

import re
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FENCE = re.compile(r"\s*(?:```+|~~~+)(.*)")


@dataclass(frozen=True)
class Block:
    # "ops/gemm" for the first of its language under that heading, and then "ops/gemm.2".
    name: str
    language: str
    place: tuple[str, int]
    text: str


def anchor(heading: str) -> str:
    """As GitHub makes it."""
    return re.sub(r"[^\w -]", "", heading.strip("# ").lower()).replace(" ", "-")


def parse(page: Path) -> Iterator[str | Block]:
    """Each block, and each line outside the blocks."""
    counts = Counter()
    section = ""
    lines = enumerate(page.read_text(encoding="utf-8").splitlines(), 1)
    for number, line in lines:
        if not (fence := FENCE.fullmatch(line)):
            section = anchor(line) if line.startswith("#") else section
            yield line
            continue
        text = ""
        for _, inside in lines:
            if FENCE.fullmatch(inside):
                break
            text += inside + "\n"
        counts[section, fence[1]] += 1
        count = counts[section, fence[1]]
        name = f"{page.stem}/{section}" + (f".{count}" if count > 1 else "")
        yield Block(name, fence[1], (str(page.relative_to(ROOT)), number + 1), text)


def prose(page: Path) -> str:
    return "\n".join(part for part in parse(page) if isinstance(part, str))


def blocks(*languages: str) -> list[Block]:
    """In reading order; all of them if no language is named."""
    found = [part for page in PAGES for part in parse(page) if isinstance(part, Block)]
    return [one for one in found if one.language in languages or not languages]


def write_cpp(folder: Path) -> None:
    wanted = {folder / f"{block.name}.inc": block for block in blocks("cpp")}
    for stale in set(folder.rglob("*.inc")) - set(wanted):
        stale.unlink()
    for path, block in wanted.items():
        text = block.text.replace('"cuda:0"', '"cpu"')
        # An unchanged file keeps its time, and so costs no compilation.
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding="utf-8")


if __name__ == "__main__":
    write_cpp(Path(sys.argv[1]))
