"""What a click or a drag in a viewport takes."""
