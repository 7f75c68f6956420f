"""What a query returns."""
