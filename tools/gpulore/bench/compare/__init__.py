"""Compares two sides. Read it from ``run.py`` down. A worker imports this package, so it imports nothing."""
