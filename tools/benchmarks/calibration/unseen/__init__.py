"""Cases that a language model wrote from the manual, without sight of the code.

A case takes the device and returns (baseline, candidate, inputs), and perhaps the options that the manual
calls for.
"""
