"""The miner of contracts and frames: reads released wheels and sdists without running them."""
