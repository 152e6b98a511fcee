"""`ftenv update`: newer data than the bundled, mined here or published, in the user's data folder."""
