import sys

import pandas as pd

pd.read_csv(sys.stdin).query("age < 30").to_csv(sys.stdout)
