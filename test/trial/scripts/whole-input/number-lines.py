import sys

for n, line in enumerate(sys.stdin, 1):
    if "river" in line:
        print(f"{n}: {line}", end="")
