"""Usage: tidy.py BUILD_DIR JOBS SOURCE...

Runs clang-tidy on the sources. Most of a file's time goes to its headers, so files with the same
flags are pasted together. A batch can only pass: one that fails is halved, down to single files,
which report their findings under their own names.
"""

import json
import re
import shlex
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
MOST_FILES = 16
# A macro makes readability-duplicate-include forget the files before.
SEPARATOR = "\n#define HOTPLAN_NEXT_FILE\n#undef HOTPLAN_NEXT_FILE\n"

# A guess at the names that a file defines. A wrong one costs only time.
DEFINITION = re.compile(
    r"^(?:(?:class|struct|enum class) (\w+) |(?![A-Z_]+\(|using|static_assert)"
    r"[\w\[][^(=\n]*? (\w+)(?:\(| =|\{|\[))",
    re.MULTILINE,
)
# A later file could use it, and so hide that it is unused.
USING_DECLARATION = re.compile(r"^\s*using [\w:]+;", re.MULTILINE)
# It could change what later files mean.
MACRO = re.compile(r"^#define ", re.MULTILINE)


@dataclass
class Source:
    path: Path
    flags: list[str]
    text: str
    names: set[str]

    @property
    def must_be_last(self) -> bool:
        return bool(USING_DECLARATION.search(self.text) or MACRO.search(self.text))


def flags_by_file(build: Path) -> dict[Path, list[str]]:
    found: dict[Path, list[str]] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command = shlex.split(entry["command"])
        files = [entry["file"]]
        if Path(entry["file"]).parent.name == "Unity":
            files = re.findall(r'#include "(.*)"', Path(entry["file"]).read_text())
        for file in files:
            found.setdefault(Path(file).resolve(), command[1 : command.index("-o")])
    return found


def read_source(path: Path, flags: list[str]) -> Source:
    text = path.read_text()
    names = {kind or other for kind, other in DEFINITION.findall(text)}
    return Source(path, flags, text, names)


def can_join(batch: list[Source], source: Source) -> bool:
    return (
        len(batch) < MOST_FILES
        and batch[0].flags == source.flags
        and not batch[-1].must_be_last
        and not any(source.names & other.names for other in batch)
    )


def make_batches(sources: list[Source]) -> list[list[Source]]:
    batches: list[list[Source]] = []
    for source in sorted(sources, key=lambda source: source.must_be_last):
        if batch := next((batch for batch in batches if can_join(batch, source)), None):
            batch.append(source)
        else:
            batches.append([source])
    # The longest first, so that the jobs end together.
    return sorted(batches, key=len, reverse=True)


def clang_tidy(file: Path, flags: list[str]) -> subprocess.CompletedProcess[str]:
    # omp.h comes from GCC: as the last place to look, and less an attribute that Clang lacks.
    gcc = subprocess.check_output(["g++", "-print-file-name=include"], text=True)
    openmp = [f"-idirafter{gcc.strip()}", "-D__malloc__(f)="]
    command = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy", str(file)]
    return subprocess.run(
        [*command, "--", *flags, *openmp],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def passes(batch: list[Source]) -> bool:
    if len(batch) == 1:
        result = clang_tidy(batch[0].path, batch[0].flags)
        print(result.stdout, end="", flush=True)
        return result.returncode == 0
    folders = [f"-iquote{source.path.parent}" for source in batch]
    with tempfile.NamedTemporaryFile("w", suffix=batch[0].path.suffix) as pasted:
        pasted.write(SEPARATOR.join(source.text for source in batch))
        pasted.flush()
        if clang_tidy(Path(pasted.name), folders + batch[0].flags).returncode == 0:
            return True
    middle = len(batch) // 2
    return all([passes(batch[:middle]), passes(batch[middle:])])


def main(build: str, jobs: str, *files: str) -> int:
    flags = flags_by_file(Path(build))
    sources = []
    for file in files:
        if (path := Path(file).resolve()) in flags:
            sources.append(read_source(path, flags[path]))
        else:
            print(f"Not part of {build}, so not given to clang-tidy: {file}")
    batches = make_batches(sources)
    print(
        f"Running clang-tidy on {len(sources)} files in {len(batches)} batches",
        flush=True,
    )
    with ThreadPoolExecutor(int(jobs)) as pool:
        return 0 if all(list(pool.map(passes, batches))) else 1


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
