"""The steps of the text, written once against an array interface, for the graphs of both formats."""
