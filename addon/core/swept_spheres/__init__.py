"""Points and hair: spheres, and spheres swept along straight segments."""
