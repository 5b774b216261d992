import sys

next(sys.stdin)
for line in sys.stdin:
    gene, chrom, score = line.rstrip("\n").split("\t")
    if chrom == "chr2":
        print(gene, score)
