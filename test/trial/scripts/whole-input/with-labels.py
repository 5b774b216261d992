import sys

with open("labels.txt") as labels:
    for text, label in zip(sys.stdin, labels):
        print(label.strip(), text, end="")
