"""From a lock to a validated image: its recipe, its context, the build, the validation and the tag."""
