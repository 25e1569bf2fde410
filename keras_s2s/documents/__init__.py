"""Whole files in and out, given a function that translates."""
