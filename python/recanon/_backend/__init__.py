"""The backend of `torch.compile`: regions of a graph become native kernels, and the rest runs in PyTorch."""
