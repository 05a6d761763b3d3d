"""A real Dask cluster on loopback."""

import pytest


@pytest.fixture(scope="session")
def cluster():
    """A client of two single-threaded worker processes, at `cluster.scheduler.address`."""
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            # With no dashboard there is still a health page, by default on the fixed port 8787.
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as local,
        distributed.Client(local, set_as_default=False) as client,
    ):
        yield client
