"""Where batches run: on threads of this process, on an executor, or on a Dask cluster."""
