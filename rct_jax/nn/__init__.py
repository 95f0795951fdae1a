"""Layers on packed sequences, and the packing. These names are public, for encoders of your own."""

from rct_jax.nn.attention import attend
from rct_jax.nn.compute import Compute
from rct_jax.nn.dropout import Dropout
from rct_jax.nn.layers import ACTIVATIONS, Dense, LayerNorm
from rct_jax.nn.packing import Layout
from rct_jax.nn.params import param

__all__ = ["ACTIVATIONS", "Compute", "Dense", "Dropout", "LayerNorm", "Layout", "attend", "param"]
