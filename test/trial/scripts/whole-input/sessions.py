import itertools
import sys

for ip, hits in itertools.groupby(sys.stdin, lambda line: line.split()[0]):
    print(ip, len(list(hits)))
