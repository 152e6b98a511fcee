"""The GPUs, the driver and the host of this machine."""
