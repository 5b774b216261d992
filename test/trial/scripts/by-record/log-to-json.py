import json
import re
import sys

LINE = re.compile(r'(\S+) - - \[(.*?)\] "(\S+) (\S+) \S+" (\d+) (\d+)')

for line in sys.stdin:
    m = LINE.match(line)
    if not m:
        continue
    ip, when, method, path, status, size = m.groups()
    print(json.dumps({"ip": ip, "path": path, "status": int(status)}))
