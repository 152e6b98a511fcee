"""The search for the release that broke a run. It decides what to try, and runs nothing itself."""
