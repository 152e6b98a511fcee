"""From what code uses to the releases and packages that it needs, and the edits that would free it."""
