"""Today's stub and today's functions take every call that the stub of release 1.0 allowed."""

import ast
import functools
import re
from pathlib import Path

import pytest

import hotplan

RELEASED = ast.parse((Path(__file__).parent / "fixtures/_core.pyi").read_text())
TODAY = ast.parse((Path(hotplan.__file__).parent / "_core.pyi").read_text())


def functions(tree, prefix=""):
    for node in tree.body:
        if isinstance(node, ast.ClassDef):
            yield from functions(node, f"{node.name}.")
        elif isinstance(node, ast.FunctionDef):
            yield prefix + node.name, node


def described(arguments, defaults, kind):
    defaults = [None] * (len(arguments) - len(defaults)) + defaults
    return [
        (argument.arg, kind, ast.literal_eval(default) if default else "required")
        for argument, default in zip(arguments, defaults, strict=True)
    ]


def parameters(function):
    """The positional ones in order, and then the others."""
    given = function.args
    positional = described([*given.posonlyargs, *given.args], given.defaults, "either")
    for place in range(len(given.posonlyargs)):
        name, _, default = positional[place]
        positional[place] = name, "either" if name == "self" else "position", default
    others = described(given.kwonlyargs, given.kw_defaults, "keyword")
    return positional, others + [("**", "keyword", None)] * bool(given.kwarg)


def serves_for(new, old):
    """A parameter that was required may gain a default."""
    return new == old or (*new[:2], "required") == old


def extends(new, old):
    (positional, others), (old_positional, old_others) = map(parameters, (new, old))
    added = positional[len(old_positional) :] + [
        p for p in others if p not in old_others
    ]
    return (
        len(positional) >= len(old_positional)
        and all(map(serves_for, positional, old_positional))
        and [p for p in others if p in old_others] == old_others
        and all(default != "required" for _, _, default in added)
    )


def signatures_at_run_time(name):
    member = functools.reduce(getattr, name.split("."), hotplan)
    short = name.rpartition(".")[2]
    for line in re.findall(rf"^{short}\(.*", member.__doc__, re.MULTILINE):
        yield ast.parse(f"def {line}: ...").body[0]


@pytest.mark.parametrize(("name", "old"), list(functions(RELEASED)))
def test_a_function_keeps_its_parameters(name, old):
    stubs = [function for other, function in functions(TODAY) if other == name]
    assert any(extends(new, old) for new in stubs)
    if "property" in map(ast.unparse, old.decorator_list):
        assert isinstance(functools.reduce(getattr, name.split("."), hotplan), property)
    else:
        assert any(extends(new, old) for new in signatures_at_run_time(name))


@pytest.mark.parametrize(
    ("new", "compatible"),
    [
        ("a, b=1, e=4, *, c=2, f=5, d=3, **k", True),
        ("x, b=1, *, c=2, d=3, **k", False),
        ("a, /, b=1, *, c=2, d=3, **k", False),
        ("a, *, b=1, c=2, d=3, **k", False),
        ("a, b=0, *, c=2, d=3, **k", False),
        ("a, b=1, *, c=2, d=3, e, **k", False),
        ("a, b=1, *, c=2, d=3", False),
    ],
)
def test_the_comparison_tells_a_break_from_an_addition(new, compatible):
    new, old = ast.parse(
        f"def f({new}): ...\ndef f(a, b=1, *, c=2, d=3, **k): ..."
    ).body
    assert extends(new, old) == compatible


def test_the_dictionaries_keep_their_keys():
    def keys(tree):
        return {
            (node.name, field.target.id)
            for node in tree.body
            if isinstance(node, ast.ClassDef)
            for field in node.body
            if isinstance(field, ast.AnnAssign)
        }

    assert keys(RELEASED) and keys(RELEASED) <= keys(TODAY)
