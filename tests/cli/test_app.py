import errno
import sys

import pytest

from m2m.cli import app, options


def exit_after(error, monkeypatch):
    def fail(*_):
        raise error

    monkeypatch.setattr(options, "open_project", fail)
    monkeypatch.setattr(sys, "argv", ["m2m", "analyze"])
    with pytest.raises(SystemExit) as stop:
        app.main()
    return stop.value.code


def test_a_fault_of_m2m_is_never_read_as_a_finding(monkeypatch, capsys):
    assert exit_after(KeyError("surprise"), monkeypatch) == 3
    assert "KeyError: 'surprise'" in capsys.readouterr().err


def test_a_full_disk_names_the_file_and_the_remedy(monkeypatch, capsys):
    assert exit_after(OSError(errno.ENOSPC, "No space left on device", "cache/x"), monkeypatch) == 3
    assert capsys.readouterr().err.startswith("error: cache/x: No space left on device.\nFree some space")
