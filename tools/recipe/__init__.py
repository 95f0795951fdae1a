"""How the built-in detector is made and measured. See docs/reference/builtin.md."""
