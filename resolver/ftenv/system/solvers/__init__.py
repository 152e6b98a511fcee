"""The solvers, uv and pip-tools, behind one interface."""
