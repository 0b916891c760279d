"""Walks Python source without running it, and writes down its clock reads and GPU work as a timeline.

The interpreter is one class, built up a file at a time. Each of these extends the one before it: machine,
calls, variables, expressions, flow, statements and program. What a library's call does is listed in
libraries.py, and acted out in effects/.
"""
