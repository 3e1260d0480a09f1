import pytest
from click.testing import CliRunner

from pyg_csc.cli import main


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs ``pyg-csc`` in the folder of the ``write`` fixture."""
    monkeypatch.chdir(tmp_path)
    return lambda line: CliRunner().invoke(main, line.split(), catch_exceptions=False)
