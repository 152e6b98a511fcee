"""All that looks at or changes the world: the host, interpreters, solvers, environments and Docker."""
