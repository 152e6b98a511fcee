"""From a lock to a validated image: recipe, context, build, validation, tag."""
