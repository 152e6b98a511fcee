"""Views of the database: what works on a target, what stands against a release, and the page of grids."""
