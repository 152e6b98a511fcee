"""From text to facts: requirements, locks, configs, scripts, reports and logs."""
