"""The child process in which PyTorch and the other learning packages run."""
