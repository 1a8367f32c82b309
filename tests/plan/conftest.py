import pytest

from fasttd.run.runner import Runner


@pytest.fixture
def no_kernels(monkeypatch):
    monkeypatch.setattr(Runner, "prepare", lambda *_, **__: pytest.fail("the runs began"))
