import sys

import pandas as pd

df = pd.read_csv(sys.stdin)
df[df.age > 40][["name", "city"]].to_csv(sys.stdout, index=False)
