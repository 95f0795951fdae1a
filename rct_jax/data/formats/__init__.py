"""One reader for each kind of file. Use them through `rct_jax.data.tables`."""
