import itertools
import warnings

import pytest
import torch

import hotplan.torch
from hotplan.torch import _routing


@pytest.fixture(autouse=True)
def fail_on_fallback():
    """Else a test could pass on PyTorch's own function."""
    _routing._warned.clear()
    with warnings.catch_warnings():
        warnings.simplefilter("error", hotplan.torch.FallbackWarning)
        yield


@pytest.fixture
def tensor(device):
    seeds = itertools.count()

    def make(*shape, dtype=torch.float32):
        generator = torch.Generator().manual_seed(next(seeds))
        return torch.randn(shape, generator=generator).to(dtype).to(device)

    return make


@pytest.fixture
def calls(device):
    """Gives the number of ops that hotplan has run since the test began."""
    context = hotplan.torch.get_context(device)

    def total():
        return sum(context.stats()[path] for path in ("hits", "covered", "misses"))

    start = total()
    return lambda: total() - start
