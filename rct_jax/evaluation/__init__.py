"""Comparisons, the paper's tables, audits and explanations."""
