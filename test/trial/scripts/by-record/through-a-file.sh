tmp=$(mktemp)
trap 'rm -f "$tmp"' EXIT
cat >"$tmp"
paste <(cut -d' ' -f1 "$tmp") <(cut -d' ' -f9 "$tmp")
