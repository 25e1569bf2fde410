"""All that is decided before the first update."""
