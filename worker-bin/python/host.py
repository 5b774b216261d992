"""Runs a user's Python module: host.py module|map|reduce, with the module's path in GANGSAW_MODULE."""
import os
import signal
import sys


def main() -> None:
    # Ctrl-C reaches every worker, and must not bring a traceback from each.
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    # Python puts a script's directory first on the path, but not under PYTHONSAFEPATH or -I.
    directory = os.path.dirname(os.path.realpath(__file__))
    if sys.path[0] != directory:
        sys.path.insert(0, directory)

    # The host may be installed where it cannot write. All that it imports is loaded before the user's
    # directory is on the path, where a file such as csv.py would hide the standard library's.
    setting = sys.dont_write_bytecode
    sys.dont_write_bytecode = True
    if sys.argv[1] == "module":
        from gangsaw_host.process import main as run
    elif sys.argv[1] == "map":
        from gangsaw_host.mapper import main as run
    else:
        from gangsaw_host.reducer import main as run
    sys.dont_write_bytecode = setting
    run(sys.argv[2:])


if __name__ == "__main__":
    main()
