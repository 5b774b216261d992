while read -r ip _ _ _ _ _ path _ status _; do
  [ "$status" = 404 ] && echo "$ip asked for $path"
done
exit 0
