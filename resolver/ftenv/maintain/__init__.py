"""What makes the database: the miner, refresh and reproductions."""
