"""What one picker sees of a snapshot."""
