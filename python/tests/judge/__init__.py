"""Compares every operator and gradient with PyTorch; docs/testing.md describes the suite."""
