"""Trains a model from labelled pages. Needs PyTorch and OpenCV."""
