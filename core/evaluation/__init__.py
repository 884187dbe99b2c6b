"""Scores a model against labelled sheets, without PyTorch, and reports on it."""
