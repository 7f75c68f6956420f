"""Model files, imported so that they mean what they say."""
