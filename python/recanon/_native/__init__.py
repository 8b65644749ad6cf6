"""Runs the kernels of the native compiler on PyTorch's tensors."""
