"""Sweeps: many trials that share their data, weights and compiled programs."""
