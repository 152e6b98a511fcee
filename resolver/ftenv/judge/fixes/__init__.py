"""Changes of version that are judged on the whole environment, so that one fix does not cause the next failure."""
