"""Writes the package's bindings from the C headers and defaults.py. CMake runs it."""
