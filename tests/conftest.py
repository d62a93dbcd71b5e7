import json

import pytest
from typer.testing import CliRunner

from outskirts.cli import build_app


@pytest.fixture
def run_cli(tmp_path, monkeypatch):
    """Run a command in an empty folder. Give its JSON facts, or with `fails` its error line."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments, fails=False, stdin=None):
        words = [*map(str, arguments), "--json"]
        done = CliRunner().invoke(build_app(), words, input=stdin, catch_exceptions=False)
        assert done.exit_code == (2 if fails else 0), done.output
        return done.stderr if fails else json.loads(done.stdout)

    return run
