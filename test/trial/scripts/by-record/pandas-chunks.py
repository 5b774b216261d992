import sys

import pandas as pd

for i, chunk in enumerate(pd.read_csv(sys.stdin, chunksize=500)):
    chunk["name"] = chunk["name"].str.upper()
    chunk.to_csv(sys.stdout, index=False, header=i == 0)
