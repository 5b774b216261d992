import csv
import sys

out = csv.writer(sys.stdout)
out.writerow(["ip", "path", "status"])
for line in sys.stdin:
    f = line.split()
    out.writerow([f[0], f[6], f[8]])
