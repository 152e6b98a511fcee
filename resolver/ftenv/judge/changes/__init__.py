"""What changed between two environments, and which of the changes is most likely to matter."""
