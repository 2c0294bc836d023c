import os

import numpy as np
import pytest
import reference
from reference import assert_close, random

import hotplan

B = random(32, 24)


def multiply(context, m, **options):
    a = random(m, 32)
    assert_close(context.gemm(a, B, **options), reference.gemm(a, B))


def counts(context, *names):
    return tuple(context.stats()[name] for name in names)


def test_a_repeated_call_hits_unless_an_option_sets_it_apart(context):
    multiply(context, 9)
    multiply(context, 9)
    assert counts(context, "misses", "hits") == (1, 1)
    multiply(context, 9, tag=1)
    multiply(context, 9, cache=False)
    assert counts(context, "misses", "hits") == (3, 1)


def test_use_names_the_candidate(context):
    offered = [
        row for row in context.explain("gemm m=9 n=24 k=32") if not row["refusal"]
    ]
    assert {"cblas", "general"} <= {row["name"] for row in offered}
    multiply(context, 9, use="cpu/general")
    with pytest.raises(hotplan.Error, match="nothing") as caught:
        multiply(context, 9, use="nothing")
    assert caught.value.code == "unsupported"


def test_prepared_plans_serve_the_envelope_while_they_are_held(context):
    prepared = context.prepare("gemm m=1..50 n=24 k=32")
    before = counts(context, "builds", "queries")
    for m in range(1, 51):
        multiply(context, m)
    assert counts(context, "builds", "queries") == before
    assert 0 < prepared.plan_count == context.stats()["pinned"]
    assert hotplan.Context().load(prepared.serialize())["loaded"] >= prepared.plan_count
    del prepared
    assert counts(context, "pinned") == (0,)


def test_the_callers_workspace_is_used(context):
    size = context.prepare("gemm dtype=f16 m=64 n=64 k=64").workspace_size
    workspace, a = np.zeros(size, np.uint8), random(64, 64, dtype=np.float16)
    assert_close(context.gemm(a, a, workspace=workspace), reference.gemm(a, a))
    assert workspace.any()


def test_tuned_plans_come_back_from_a_file_or_bytes(tmp_path):
    tuned = hotplan.Context(tuning="exhaustive")
    multiply(tuned, 9)
    tuned.wait()
    assert tuned.stats()["trials"] > 0
    tuned.save(tmp_path / "plans")

    from_bytes = hotplan.Context(tuning="exhaustive")
    entries = from_bytes.load(tuned.save())
    assert entries["loaded"] > entries["foreign"] == entries["damaged"] == 0
    for context in (
        from_bytes,
        hotplan.Context("cpu", 8, tmp_path / "plans", "exhaustive"),
    ):
        multiply(context, 9)
        assert counts(context, "trials", "restored") == (0, 1)


def test_a_missing_file_has_its_own_code_whatever_its_name(context, tmp_path):
    with pytest.raises(hotplan.Error) as caught:
        context.load(tmp_path / "not \udcff UTF-8")
    assert caught.value.code == "file_not_found"


def test_resize_clear_and_freeze():
    context = hotplan.Context(capacity=None)
    assert (context.device, context.capacity) == ("cpu", None)
    for tag in range(3):
        multiply(context, 9, tag=tag)
    context.resize(2)
    assert (context.capacity, *counts(context, "entries", "evictions")) == (2, 2, 1)
    context.clear()
    context.freeze()
    multiply(context, 9, tag=7)
    assert counts(context, "entries") == (0,)


@pytest.mark.parametrize(
    ("message", "options"),
    [
        ("'abacus' is not a device", {"device": "abacus"}),
        ("cuda:99 is not available", {"device": "cuda:99"}),
        ("device must be a str", {"device": 0}),
        ("capacity is -1", {"capacity": -1}),
        ("tuning is 'on'", {"tuning": "on"}),
        ("plan_file must be a path", {"plan_file": 3}),
        ("providers must be a list", {"providers": "mine.so"}),
        ("refine_after must be from 0", {"refine_after": float("nan")}),
    ],
)
def test_a_bad_option_is_named(message, options):
    with pytest.raises((TypeError, hotplan.Error), match=message):
        hotplan.Context(**options)


def test_a_skipped_provider_is_listed_whatever_its_path(tmp_path):
    broken = tmp_path / os.fsdecode(b"caf\xe9.so")
    broken.write_text("not a library")
    skipped = [
        one for one in hotplan.Context(providers=[broken]).providers() if one["skipped"]
    ]
    assert [one["path"] for one in skipped] == [str(broken)]
