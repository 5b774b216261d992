import csv
import json
import sys

for row in csv.DictReader(sys.stdin, delimiter="\t"):
    print(json.dumps(row))
