"""Validating an image from inside its containers: its packages, kernels and compilers, and the smoke train."""
