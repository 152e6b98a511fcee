"""`ftenv bisect`: installing and running the stacks that the search asks for."""
