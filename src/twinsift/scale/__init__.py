"""The batch pipeline in pieces that fit in memory, on this machine's threads or on Dask."""
