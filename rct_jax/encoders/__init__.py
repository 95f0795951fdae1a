"""Pretrained encoders as Flax NNX modules, and their Hugging Face checkpoints."""
