"""A container image as the upstream: which commit it was built from, and which Python packages it holds.

Nothing in an image is run or unpacked to disk.
"""
