"""Making a virtual environment hold exactly a lock."""
