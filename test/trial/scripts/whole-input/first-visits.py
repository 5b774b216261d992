import json
import sys

seen = set()
for line in sys.stdin:
    user = json.loads(line)["user"]
    if user not in seen:
        seen.add(user)
        sys.stdout.write(line)
