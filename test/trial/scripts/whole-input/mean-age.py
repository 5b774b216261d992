import csv
import statistics
import sys

ages = [int(row["age"]) for row in csv.DictReader(sys.stdin)]
print(f"mean age: {statistics.mean(ages):.0f}")
