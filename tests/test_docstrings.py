"""Every public name explains its parameters, and its examples run."""

import doctest
import inspect
from importlib import import_module

import pytest

import outskirts
from tests.optional import needs

# What each module that the reference lists adds to the names of `outskirts` itself.
MODULES = {
    "": outskirts.__all__,
    ".api": outskirts.api.__all__,
    ".report": [name for name in import_module("outskirts.report").__all__ if "plot_" in name],
    ".neighbors": ["knn", "reverse", "mutual", "shared", "natural"],
    ".distributed": ["fit", "score"],
}
NAMES = [f"outskirts{module}.{name}" for module, names in MODULES.items() for name in names]
IMAGES = {*import_module("outskirts.images").__all__, "images", "plot_finding"}


@pytest.fixture(
    params=[name for name in NAMES if name not in ("outskirts.api", "outskirts.api.Result")]
)
def public(request):
    module, _, name = request.param.rpartition(".")
    if name in IMAGES:
        needs("torch")
    if module.endswith("distributed"):
        needs("distributed")
    return getattr(import_module(module), name)


def test_a_docstring_covers_the_parameters_and_the_result(public):
    text = public.__doc__
    assert "Examples\n" in text and ">>>" in text
    if public is outskirts.InputError:
        return
    if public is not outskirts.Result:
        described = text.partition("Parameters\n")[2].partition("Examples\n")[0]
        names = [
            line.partition(" : ")[0].strip(" *").split(", ") for line in described.splitlines()
        ]
        given = inspect.signature(public).parameters.values()
        wanted = {parameter.name for parameter in given if parameter.kind != parameter.VAR_KEYWORD}
        assert wanted <= {name for line in names for name in line}
    if inspect.isclass(public):
        assert "Attributes\n" in text
    elif inspect.signature(public).return_annotation is not None:
        assert "Returns\n" in text


def test_its_examples_run(public, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE)
    for examples in doctest.DocTestFinder().find(public, globs={}):
        runner.run(examples)
    assert runner.tries and not runner.failures
