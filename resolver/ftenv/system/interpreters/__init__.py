"""Finds another Python, and asks it what it has.

`doctor` imports `find` and `probe` before anything else, so that the probe runs while the rest of ftenv loads. Keep
their imports light: no msgspec and no packaging.
"""
