"""Compiled prediction and evaluation."""
