import sys

for line in sys.stdin:
    print(line.strip().title())
print("Done.")
