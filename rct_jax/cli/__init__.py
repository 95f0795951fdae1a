"""Parsing and dispatch. Heavy packages load only once a command runs, so that `--help` is instant."""
