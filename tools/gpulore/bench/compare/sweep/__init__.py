"""Compares many candidates with one baseline over a grid.

Each cell is an ordinary comparison. ``grid`` says which there are, ``running`` measures them, ``ranking``
names the best at each point, and ``report`` shows the table.
"""
