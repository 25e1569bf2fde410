"""Recipes and benchmarks. They come with the repository, not with the wheel."""
