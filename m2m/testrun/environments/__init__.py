"""The interpreter, packages and files that a lane's tests run with."""
