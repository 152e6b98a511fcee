"""The smoke train, which shows that an environment really trains. The code that its ranks run is in images/smoke."""
