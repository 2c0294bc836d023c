"""hotplan.torch.patch on plain PyTorch models, against their own forward in f64."""

import copy
import inspect
import io
import pickle
import warnings

import pytest
import safetensors.torch
import torch
from plain_models import Block, RMSNorm, SwiGLU
from reference import assert_close, wide
from torch import nn
from torch.nn import functional
from torch.nn.utils import parametrizations, prune

from hotplan.torch import FallbackWarning, patch


@pytest.fixture(autouse=True)
def without_gradients():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def with_oracle(model, device, dtype=torch.float32):
    """The patched model, and a function that gives what it gave before."""
    model = model.to(dtype).eval()
    stock = copy.deepcopy(model).double()
    return patch(model.to(device)), lambda x: wide(stock(x.cpu().double()))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float16])
def test_every_layer_runs_on_hotplan_and_mlps_are_fused(device, tensor, calls, dtype):
    model, oracle = with_oracle(Block(), device, dtype)
    x = tensor(2, 7, 32, dtype=dtype)
    assert_close(model(x), oracle(x))
    assert calls() == Block.CALLS


def test_the_state_stays_and_a_second_patch_changes_nothing(device):
    model = Block().to(device)
    text, parameters = repr(model), list(model.parameters())
    before = copy.deepcopy(model.state_dict())
    assert patch(model) is model
    classes = [type(module) for module in model.modules()]
    assert [type(module) for module in patch(model).modules()] == classes
    assert repr(model) == text
    assert isinstance(model.gated.w1, nn.Linear)
    assert all(a is b for a, b in zip(model.parameters(), parameters, strict=True))
    assert list(model.state_dict()) == list(before)
    saved = safetensors.torch.load(safetensors.torch.save(model.state_dict()))
    assert all(torch.equal(saved[name], value.cpu()) for name, value in before.items())
    with pytest.raises(TypeError, match="must be a torch.nn.Module, not dict"):
        patch({})


def reloaded(model):
    file = io.BytesIO()
    torch.save(model, file)
    return torch.load(io.BytesIO(file.getvalue()), weights_only=False)


@pytest.mark.parametrize(
    "change",
    [
        copy.deepcopy,
        reloaded,
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: model.double().float(),
    ],
    ids=["deepcopy", "torch.save", "pickle", "to"],
)
def test_a_copy_or_a_conversion_is_still_fused(device, tensor, calls, change):
    model, oracle = with_oracle(Block(), device)
    x = tensor(2, 7, 32)
    assert_close(change(model)(x), oracle(x))
    assert calls() == Block.CALLS


@pytest.mark.parametrize("assign", [False, True])
def test_new_weights_take_effect(device, tensor, calls, assign):
    other, oracle = with_oracle(Block(), device)
    with torch.device("meta" if assign else device):
        model = patch(Block().eval())
    state = {name: value.clone() for name, value in other.state_dict().items()}
    model.load_state_dict(state, assign=assign)
    x = tensor(2, 7, 32)
    assert_close(model(x), oracle(x))
    # Assigned weights lie apart, so the gate is a call of its own.
    assert calls() == Block.CALLS + assign


def test_training_gives_pytorchs_bits(device, tensor, calls):
    stock = Block().to(device)
    models, x = (stock, patch(copy.deepcopy(stock))), tensor(2, 7, 32)
    with torch.enable_grad(), pytest.warns(FallbackWarning, match="gradients"):
        for model in models:
            torch.manual_seed(1)
            with nn.attention.sdpa_kernel(nn.attention.SDPBackend.MATH):
                model(x).square().sum().backward()
            torch.optim.SGD(model.parameters(), lr=0.1).step()
    assert calls() == 0
    for theirs, ours in zip(*(model.parameters() for model in models), strict=True):
        assert torch.equal(ours, theirs)


def test_one_whole_compiled_graph_serves_every_length(device, tensor, calls):
    torch.compiler.reset()
    model, oracle = with_oracle(Block(), device)
    compiled = torch.compile(model, backend="aot_eager", fullgraph=True, dynamic=True)
    for length, stance in (5, "default"), (19, "fail_on_recompile"):
        x = tensor(3, length, 32)
        with torch.compiler.set_stance(stance):
            assert_close(compiled(x), oracle(x))
    assert calls() == 2 * Block.CALLS


def test_tracers_see_the_modules_own_signature(device, tensor):
    model, oracle = with_oracle(SwiGLU(32), device)
    assert list(inspect.signature(model.forward).parameters) == ["x"]
    sizes = {"x": {0: torch.export.Dim("rows")}}
    exported = torch.export.export(model, (tensor(5, 32),), dynamic_shapes=sizes)
    x = tensor(9, 32)
    assert_close(exported.module()(x), oracle(x))
    assert_close(model(x=x), oracle(x))


def hook(mlp):
    mlp.w3.register_forward_hook(lambda module, inputs, output: -output)


def wrap(mlp):
    mlp.w1 = nn.Sequential(mlp.w1, nn.Tanh())


def rebind(mlp):
    mlp.w1.forward = lambda x: 2 * functional.linear(x, mlp.w1.weight)


@pytest.mark.parametrize(
    "alter",
    [
        hook,
        wrap,
        rebind,
        lambda mlp: prune.l1_unstructured(mlp.w1, "weight", 0.5),
        lambda mlp: parametrizations.weight_norm(mlp.w3).weight,
    ],
    ids=["hook", "wrap", "rebind", "prune", "parametrize"],
)
@pytest.mark.parametrize("patches_first", [False, True])
def test_a_fusion_skips_nothing_that_was_added_to_a_layer(
    device, tensor, alter, patches_first
):
    stock = SwiGLU(32).to(device).eval()
    model = patch(copy.deepcopy(stock)) if patches_first else copy.deepcopy(stock)
    alter(stock), alter(model)
    x = tensor(5, 32)
    assert_close((model if patches_first else patch(model))(x), wide(stock(x)))


def test_a_sequential_may_change_afterwards(device, tensor):
    stock = nn.Sequential(nn.Linear(8, 8), nn.GELU(), nn.Linear(8, 8)).to(device)
    model, x = patch(copy.deepcopy(stock)), 3 * tensor(5, 8)
    assert_close(model[1:](x), wide(stock[1:](x)))
    for sequence in stock, model:
        sequence[1] = nn.GELU("tanh")
    assert_close(model(x), wide(stock(x)))


class Clamped(RMSNorm):
    def forward(self, x):
        return super().forward(x.clamp(-1000, 1000))


class EpsilonOutsideNorm(RMSNorm):
    def forward(self, x):
        return x / (x.square().mean(-1, True).sqrt() + self.eps) * self.scale


class ScaledGate(SwiGLU):
    def forward(self, x):
        return self.w2(functional.silu(2 * self.w1(x)) * self.w3(x))


class Recording(SwiGLU):
    def forward(self, x):
        self.seen = x
        return super().forward(x)


class OwnLinear(nn.Linear):
    def linear(self, x):
        return -x

    def forward(self, x):
        return self.linear(functional.linear(x, self.weight))


Clamped.__name__ = "ClampedNorm"


@pytest.mark.parametrize(
    ("make", "expected_calls"),
    [
        (Clamped, 0),
        (EpsilonOutsideNorm, 0),
        (ScaledGate, 3),
        (Recording, 3),
        (lambda width: OwnLinear(width, width), 0),
    ],
)
def test_look_alikes_keep_their_own_code(device, tensor, calls, make, expected_calls):
    model, oracle = with_oracle(make(32), device)
    assert not hasattr(model, "seen")
    x = tensor(3, 32) * torch.tensor([[0.1], [1], [1e4]], device=device)
    for row in x:
        assert_close(model(row), oracle(row))
    assert calls() == 3 * expected_calls


def test_a_norm_of_mixed_types_keeps_its_results_type(device, tensor):
    norm = patch(RMSNorm(32).to(device))
    assert norm(tensor(3, 32, dtype=torch.bfloat16)).dtype == torch.float32


@pytest.mark.filterwarnings("ignore:.*nested tensors")
def test_pytorchs_own_transformer(device, tensor, calls):
    stock = nn.Transformer(32, 2, 1, 1, 48, batch_first=True).to(device).eval()
    model = patch(copy.deepcopy(stock))
    source, target = tensor(2, 6, 32), tensor(2, 4, 32)
    mask = stock.generate_square_subsequent_mask(4, device)
    actual, expected = (m(source, target, tgt_mask=mask) for m in (model, stock))
    assert_close(actual, wide(expected))
    # In the encoder and the decoder: attention, projections, MLP and norms.
    assert calls() == (1 + 2 + 2 + 3) + (2 + 5 + 2 + 4)

    padding = torch.arange(6, device=device) >= torch.tensor([[6], [4]], device=device)
    actual, expected = (
        m.encoder(source, src_key_padding_mask=padding) for m in (model, stock)
    )
    assert_close(actual, wide(expected))


def test_joined_weights_are_saved_and_outlive_each_other(device, tensor, tmp_path):
    model, oracle = with_oracle(SwiGLU(32), device)
    safetensors.torch.save_model(model, tmp_path / "file")
    other, x = patch(SwiGLU(32).to(device).eval()), tensor(5, 32)
    safetensors.torch.load_model(other, tmp_path / "file")
    gate, up = other.w1.weight, other.w3.weight
    assert up.data_ptr() == gate.data_ptr() + gate.nbytes
    assert_close(other(x), oracle(x))
    gate.data = gate.data.clone()
    assert_close(other(x), oracle(x))


SWITCHES = {"on": True}


class Tunable(nn.Module):
    """An MLP with a forward of the test's choice."""

    shared = True

    def __init__(self):
        super().__init__()
        self.a, self.after = nn.Linear(8, 8), nn.Tanh()
        self.enabled, self.act, self.options = True, functional.relu, {"on": [1]}
        self.register_buffer("n", torch.zeros(()))

    def helper(self, x):
        return x.relu()


class TunableNorm(RMSNorm):
    def __init__(self):
        super().__init__(8)
        self.variance_epsilon, self.gain, self.n = self.eps, 1, torch.zeros(())


def with_forward(base, forward, device):
    """The module, and a patched copy."""
    stock = type(base.__name__, (base,), {"forward": forward})().to(device).eval()
    return stock, patch(copy.deepcopy(stock))


def counts(self, x):
    self.n.add_(1)
    return RMSNorm.forward(self, x) if hasattr(self, "eps") else self.a(x).relu()


def renorms(self, x):
    self.a.weight.data = torch.renorm(self.a.weight, 2, 0, 0.1)
    return self.a(x).relu()


def draws(self, x):
    torch.rand(1)
    return self.a(x).relu()


def autocasts(self, x):
    with torch.autocast("cpu"):
        return self.a(x).relu()


def logs(self, x):
    self.options["on"].append(1)
    return self.a(x).relu()


def rms(x, eps):
    return x * (x.square().mean(-1, True) + eps).rsqrt()


@pytest.mark.parametrize(
    ("base", "forward"),
    [
        *((Tunable, one) for one in (counts, renorms, draws, autocasts, logs)),
        (Tunable, lambda s, x: s.a(x).relu() if torch.is_grad_enabled() else s.a(x)),
        (Tunable, lambda s, x: functional.silu(h := s.a(x), inplace=True) * h),
        (TunableNorm, counts),
        (TunableNorm, lambda s, x: rms(x, s.eps) * s.scale.mul_(2)),
        (TunableNorm, lambda s, x: rms(x, s.eps) * s.scale + 0 * torch.rand(())),
    ],
)
def test_a_forwards_effects_come_with_each_call_and_not_with_patch(
    device, tensor, base, forward
):
    warnings.filterwarnings("ignore", ".*autocast", FallbackWarning)
    x, seen = tensor(5, 8), []
    for prepare in lambda model: model, patch:
        torch.manual_seed(0)
        model = type(base.__name__, (base,), {"forward": forward})().to(device)
        with torch.enable_grad():
            prepare(model)
        seen.append(copy.deepcopy(model.state_dict()))
        result, options = model(x), getattr(model, "options", {})
        seen.append((result, model.state_dict(), model.n, options, torch.rand(1)))
    torch.testing.assert_close(seen[2:], seen[:2])


@pytest.mark.parametrize(
    ("base", "forward", "name", "value"),
    [
        (Tunable, lambda s, x: s.a(x).relu() if s.enabled else x, "enabled", False),
        (Tunable, lambda s, x: s.a(x).relu() if s.shared else x, "shared", False),
        (Tunable, lambda s, x: x if hasattr(s, "off") else s.a(x).relu(), "off", 1),
        (Tunable, lambda s, x: s.act(s.a(x)), "act", torch.tanh),
        (Tunable, lambda s, x: s.helper(s.a(x)), "helper", torch.tanh),
        (Tunable, lambda s, x: s.after(s.a(x).relu()) if s.after else x, "after", None),
        (TunableNorm, lambda s, x: rms(x, s.eps) * s.scale, "eps", 1.0),
        (TunableNorm, lambda s, x: rms(x, 1e-2) * s.scale * s.gain, "gain", 2),
    ],
)
def test_a_setting_may_change_afterwards(
    device, tensor, calls, base, forward, name, value
):
    (stock, model), x = with_forward(base, forward, device), tensor(5, 8)
    assert type(model) is not type(stock)
    torch.compiler.reset()
    compiled = torch.compile(model, backend="eager", fullgraph=True)
    assert_close(compiled(x), wide(stock(x)))
    assert calls() == 1
    for one in stock, model:
        setattr(one, name, value)
    assert_close(model(x), wide(stock(x)))


@pytest.mark.parametrize(
    "forward",
    [
        lambda s, x: s.a(x).relu() if SWITCHES["on"] else x,
        lambda s, x: s.a(x).relu() if s.options["on"] else x,
        lambda s, x: s.a(x).relu() if not s.after.training else x,
        lambda s, x: x if torch.is_inference_mode_enabled() else s.a(x).relu(),
    ],
)
def test_so_may_state_beyond_the_module(device, tensor, monkeypatch, forward):
    (stock, model), x = with_forward(Tunable, forward, device), tensor(5, 8)
    monkeypatch.setitem(SWITCHES, "on", False)
    for one in stock, model:
        one.options["on"], one.after.training = False, True
    with torch.inference_mode():
        assert_close(model(x), wide(stock(x)))


@pytest.mark.parametrize("shape", [(8,), (2, 1, 2, 3, 8)])
def test_a_norm_runs_its_own_code_at_untried_ranks(device, tensor, shape):
    def forward(self, x):
        return rms(x, self.eps) * self.scale if 2 <= x.dim() <= 4 else x

    (stock, model), x = with_forward(TunableNorm, forward, device), tensor(*shape)
    assert type(model) is not type(stock)
    assert_close(model(x), wide(stock(x)))
