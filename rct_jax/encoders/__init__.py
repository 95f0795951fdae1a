"""Hugging Face encoders. These names are public, for a family of your own."""

from rct_jax.encoders.bert import BertSpec
from rct_jax.encoders.family import Embeddings, EncoderSpec, Head, Layer
from rct_jax.encoders.names import Names

__all__ = ["BertSpec", "Embeddings", "EncoderSpec", "Head", "Layer", "Names"]
