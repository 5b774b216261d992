import sys

import pandas as pd

df = pd.read_csv(sys.stdin)
df["score"] = (df.score / df.score.max()).round(3)
df.to_csv(sys.stdout, index=False)
