const lines = require('node:fs').readFileSync(0, 'utf8').split('\n').filter(Boolean);
console.log(lines.map((line) => line.toLowerCase().replace(/\W+/g, '-')).join('\n'));
