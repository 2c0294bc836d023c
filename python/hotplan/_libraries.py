"""Finds the CUDA libraries that came as wheels, where the system's loader does not look.

They go before a toolkit's, since PyTorch needs the very versions that were installed with it.
"""

import contextlib
import ctypes
import functools
import os
import sys
from pathlib import Path

from hotplan._core import _cuda_major

# Each with its wheel's own folder. From CUDA 13 on, the toolkit's wheels share one.
_NEEDED = {
    f"libnvrtc.so.{_cuda_major}": "cuda_nvrtc",
    f"libcublasLt.so.{_cuda_major}": "cublas",
    "libcudnn.so.9": "cudnn",
}


def find() -> list[Path]:
    if not _cuda_major:
        return []
    # Relative entries mean the working directory, and no code is loaded from there.
    roots = [Path(entry, "nvidia") for entry in sys.path if os.path.isabs(entry)]
    found = []
    for name, own_folder in _NEEDED.items():
        places = (
            root / folder / "lib" / name
            for root in roots
            for folder in (f"cu{_cuda_major}", own_folder)
        )
        if library := next(filter(os.path.isfile, places), None):
            found.append(library)
    return found


@functools.cache
def load() -> None:
    for library in find():
        try:
            ctypes.CDLL(library.name, mode=os.RTLD_NOLOAD)
        except OSError:
            # A provider that misses its library is skipped, and providers() says why.
            with contextlib.suppress(OSError):
                ctypes.CDLL(str(library))
