import sys

print(max(len(line) for line in sys.stdin))
