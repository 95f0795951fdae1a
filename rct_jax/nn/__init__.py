"""Layers on packed sequences, and the packing."""
