"""Stores both in a folder and on the S3 server."""

import pytest


@pytest.fixture(params=["folder", "s3"])
def store(request, tmp_path):
    return request.getfixturevalue("s3") if request.param == "s3" else str(tmp_path / "store")


@pytest.fixture
def files(request, store, tmp_path):
    """Gives the content of each of the store's files."""
    if store.startswith("s3://"):
        return request.getfixturevalue("objects").all
    root = tmp_path / "store"
    return lambda: {
        path.relative_to(root).as_posix(): path.read_bytes() for path in root.rglob("[!.]*.*")
    }
