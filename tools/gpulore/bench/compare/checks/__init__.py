"""Asks whether two sides compute the same.

A guard names trials, ``evidence`` runs them on both sides, ``tolerance`` measures the errors, and the guard
judges what they left behind.
"""
