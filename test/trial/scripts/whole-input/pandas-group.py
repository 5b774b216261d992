import sys

import pandas as pd

df = pd.read_csv(sys.stdin)
print(df.groupby("city").age.max().to_csv())
