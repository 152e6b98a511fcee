"""The database in `matrices/`, loaded and checked against its schemas."""
