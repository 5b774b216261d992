import functools
import re
import sys


@functools.lru_cache(maxsize=None)
def stem(word):
    return re.sub(r"(ing|ed|s)$", "", word.lower())


done = 0
for line in sys.stdin.readlines():
    for word in re.findall(r"\w+", line):
        print(stem(word))
    print()
    done += 1
    if done % 1000 == 0:
        print(f"{done} lines", file=sys.stderr)
