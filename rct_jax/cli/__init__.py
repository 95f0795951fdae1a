"""Parsing and dispatch. Heavy packages are imported inside `run`, so that `--help` is instant."""
