"""One file for each way in which a lens takes a point of its sensor to a direction."""
