"""The kinds of side. ``side.py`` is their interface, and each other kind has a file.

What a worker runs (``local``, ``arguments``, ``weights``, ``programs``, ``worker``) needs only the standard
library and the user's own packages.
"""
