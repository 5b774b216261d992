import { createInterface } from 'node:readline';

console.log('user,amount');
for await (const line of createInterface({ input: process.stdin })) {
  const { user, amount } = JSON.parse(line);
  if (amount > 50) console.log(`${user},${amount}`);
}
