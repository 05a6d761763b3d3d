import pytest

import twinsift


@pytest.fixture
def open_index(tmp_path):
    opened = []

    def make(name="index", **settings):
        opened.append(twinsift.Index(tmp_path / f"{name}.db", **settings))
        return opened[-1]

    yield make
    for index in opened:
        index.close()
