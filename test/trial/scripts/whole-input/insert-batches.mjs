import { createInterface } from 'node:readline';

let values = [];
const flush = () => {
  if (values.length > 0) console.log(`INSERT INTO events VALUES ${values.join(', ')};`);
  values = [];
};
for await (const line of createInterface({ input: process.stdin })) {
  const { user, amount } = JSON.parse(line);
  if (values.push(`('${user}', ${amount})`) === 500) flush();
}
flush();
