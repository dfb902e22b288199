"""A file for each way that a use can break.

A file declares a `Details` class for each rule id, and marks its functions with `@checks`. Every file here is loaded.
"""
