const { createHash } = require('node:crypto');
const readline = require('node:readline');

readline.createInterface({ input: process.stdin }).on('line', (line) => {
  const event = JSON.parse(line);
  event.user = createHash('sha1').update(event.user).digest('hex');
  console.log(JSON.stringify(event));
});
