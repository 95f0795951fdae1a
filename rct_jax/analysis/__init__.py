"""What can be learned from scores and labels, with no model at hand. No JAX import."""
