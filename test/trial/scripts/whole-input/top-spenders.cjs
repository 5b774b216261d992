const events = require('node:fs').readFileSync(0, 'utf8').trim().split('\n').map(JSON.parse);
events.sort((a, b) => b.amount - a.amount);
for (const { user, amount } of events.slice(0, 10)) console.log(user, amount);
