import sys

name, seq = None, ""


def report():
    if name:
        gc = (seq.count("G") + seq.count("C")) / len(seq)
        print(f"{name}\t{gc:.3f}")


for line in sys.stdin:
    if line.startswith(">"):
        report()
        name, seq = line[1:].strip(), ""
    else:
        seq += line.strip()
report()
