"""The demo project, and the simulated rivers that it, the tests and the benchmarks run on.

Nothing here is measured, and scores on it say nothing about real rivers.
"""
