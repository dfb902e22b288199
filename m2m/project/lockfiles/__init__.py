"""Readers of lock files. They take bytes, so a lock can be read at any commit, and they run no other tool."""

from m2m.project.lockfiles.model import MAX_LOCK_BYTES, LockedPackage, LockFile, LockFileError, locked_for
from m2m.project.lockfiles.read import find_locks, read_lock

__all__ = ["MAX_LOCK_BYTES", "LockFile", "LockFileError", "LockedPackage", "find_locks", "locked_for", "read_lock"]
