"""Walks Python source without running it, and writes down its clock reads and GPU work as a timeline.

program.py chooses where to start, interpreter.py follows the code, and recorder.py writes the steps. What a
library's call does is listed in libraries.toml, and acted out in library_calls.py, methods.py, models.py and
callbacks.py. guesses.py covers the calls that are not listed.
"""
