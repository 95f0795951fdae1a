"""Reasoning chains, scored by entailment (Zhang, Naradowsky and Miyao 2022)."""
