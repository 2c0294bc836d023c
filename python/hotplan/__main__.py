"""The hotplan command: starts the program inside the package."""

import os
import signal
import sys
from pathlib import Path

from hotplan import _core, _libraries


def main() -> None:
    program = Path(_core.__file__).parent / "bin" / "hotplan"
    if not program.is_file():
        sys.exit("hotplan: this package was built without the command")
    folders = [str(library.parent) for library in _libraries.find()]
    if search_path := ":".join(filter(None, [*folders, os.getenv("LD_LIBRARY_PATH")])):
        os.environ["LD_LIBRARY_PATH"] = search_path
    # Python ignores these two, and the program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execv(program, ["hotplan", *sys.argv[1:]])


if __name__ == "__main__":
    main()
