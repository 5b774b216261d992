echo '<table>'
while IFS=$'\t' read -r gene _ score; do
  echo "<tr><td>$gene</td><td>$score</td></tr>"
done
echo '</table>'
