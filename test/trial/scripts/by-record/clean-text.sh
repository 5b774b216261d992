set -euo pipefail
tr '[:upper:]' '[:lower:]' | sed 's/[[:punct:]]//g' | awk 'NF > 3'
