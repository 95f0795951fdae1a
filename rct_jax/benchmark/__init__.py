"""`rct-jax benchmark`: rct_jax against its rivals, on this machine. Only `pytorch/` needs the extra."""
