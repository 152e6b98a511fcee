"""Reading a run's configs and script, without running anything. `plan.read_plan` is the way in."""
