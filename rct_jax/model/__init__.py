"""The RCT model, its ablations and its baselines."""
