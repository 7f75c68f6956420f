"""What a picker asks of a scene."""
