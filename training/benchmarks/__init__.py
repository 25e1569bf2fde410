"""Measurements of this package against other translation toolkits."""
