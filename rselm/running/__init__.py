"""What a command needs while it runs: threads, progress, stopping and Dask."""
