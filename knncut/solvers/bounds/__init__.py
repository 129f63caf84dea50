"""Numbers that no partition can beat."""
