import csv
import sys

reader = csv.DictReader(sys.stdin)
writer = csv.DictWriter(sys.stdout, reader.fieldnames + ["adult"])
writer.writeheader()
for row in reader:
    row["adult"] = int(row["age"]) >= 18
    writer.writerow(row)
