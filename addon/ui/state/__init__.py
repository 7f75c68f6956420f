"""What the tool remembers between events."""
