"""Runs a command on a real terminal: terminal.py COLUMNS STEPS COMMAND...

STEPS is JSON: pairs of a text to wait for and the keys to type then. Prints all that the terminal was sent.
"""
import fcntl
import json
import os
import pty
import struct
import sys
import termios

columns, steps, command = int(sys.argv[1]), json.loads(sys.argv[2]), sys.argv[3:]
pid, terminal = pty.fork()
if pid == 0:
    fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("HHHH", 24, columns, 0, 0))
    os.execvpe(command[0], command, {**os.environ, "TERM": "xterm"})
unmatched = b""
while True:
    try:
        chunk = os.read(terminal, 65536)
    except OSError:
        break
    sys.stdout.buffer.write(chunk)
    sys.stdout.flush()
    unmatched += chunk
    while steps and steps[0][0].encode() in unmatched:
        text, keys = steps.pop(0)
        unmatched = unmatched.split(text.encode(), 1)[1]
        os.write(terminal, keys.encode())
sys.exit(os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
