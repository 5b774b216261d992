const ids = new Map();
require('node:readline')
  .createInterface({ input: process.stdin })
  .on('line', (line) => {
    const { user, city } = JSON.parse(line);
    if (!ids.has(user)) ids.set(user, ids.size);
    console.log(ids.get(user), city);
  });
