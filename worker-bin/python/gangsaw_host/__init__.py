"""The host for Python modules. It needs only the standard library of Python 3.8."""
