"""The parts of `recanon bench` that run inside PyTorch or Ray. The binary carries a copy of these files."""
