"""Speed against PyTorch. `python -m benchmarks --help` lists the parts."""
