"""Detects the GPUs, the driver and the host of this machine. `detect` is the way in."""
