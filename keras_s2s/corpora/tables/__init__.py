"""Rows and records: find the header, and the two columns that hold the pairs."""
