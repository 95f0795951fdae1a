"""RCT in PyTorch, on the same weights: the reference for parity, and the rivals in the benchmark."""
