import csv
import json
import sys

json.dump(list(csv.DictReader(sys.stdin)), sys.stdout, indent=2)
