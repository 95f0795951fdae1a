"""Building blocks that work on packed sequences."""
