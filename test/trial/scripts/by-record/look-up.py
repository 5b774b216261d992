import json
import sys

with open("countries.json") as f:
    countries = json.load(f)

batch = []


def flush():
    for event in batch:
        print(event["user"], countries.get(event["city"], "?"), sep="\t")
    batch.clear()


for line in sys.stdin:
    batch.append(json.loads(line))
    if len(batch) == 64:
        flush()
flush()
