"""Tables of pixels or rays."""
