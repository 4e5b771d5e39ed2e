"""Ordered, bounded maps: on threads, or on a Dask cluster."""
