"""Turns any scanned map into windows of ink on one lattice."""
