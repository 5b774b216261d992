import sys
from collections import Counter

counts = Counter(line.split()[8] for line in sys.stdin)
for status, n in counts.most_common():
    print(status, n)
