"""Runs a user's Python module: host.py module|map|reduce, with the module's path in GANGSAW_MODULE."""
import signal
import sys


def main() -> None:
    # Ctrl-C reaches every worker, and must not bring a traceback from each.
    signal.signal(signal.SIGINT, signal.SIG_DFL)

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
