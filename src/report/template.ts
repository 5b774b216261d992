const STYLE = `
body { margin: 0; background: #f4f5f8; color: #1d2433; font: 14px/1.45 system-ui, sans-serif; }
main { max-width: 1248px; margin: 0 auto; padding: 28px 16px 48px; }
h1 { margin: 0; font-size: 24px; letter-spacing: -0.01em; }
h2 { margin: 0; font-size: 17px; }
h3 { margin: 0 0 4px; font-size: 13px; }
h3, p, li, thead th, .file { overflow-wrap: anywhere; }
p { margin: 2px 0 0; color: #5b6477; }
section { margin-top: 16px; padding: 18px 23px; border: 1px solid #e1e4eb; border-radius: 10px;
  background: white; overflow-x: auto; }
.warning { margin-top: 12px; padding: 8px 14px; border-left: 4px solid #f3c258; border-radius: 4px;
  background: #fdf4dd; color: #5d4300; }
.figures { display: grid; grid-template-columns: repeat(3, 1fr); gap: 16px 36px; align-items: start; }
.figures.wide { grid-template-columns: 1fr; }
.figures.wide table { table-layout: fixed; }
.logs { display: grid; grid-template-columns: repeat(var(--across), minmax(0, 1fr));
  gap: 16px 24px; margin-top: 12px; }
.logs svg { display: block; width: 100%; color: #5b6477; }
table { width: 100%; border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 4px 0 4px 12px; text-align: left; vertical-align: top; font-weight: inherit; }
tr > :first-child { padding-left: 0; }
tbody tr + tr { border-top: 1px solid #eef0f4; }
.figures td, .figures thead th { text-align: right; }
.figures tbody th, .figures td, .time { white-space: nowrap; }
.figures tbody tr:first-child { font-size: 16px; font-weight: 650; }
.figures tr + tr th, thead, .quiet { color: #5b6477; }
thead { font-size: 11px; line-height: 1.25; }
thead th { vertical-align: bottom; }
.slowest { font-size: 13px; }
.slowest .quiet { display: inline-block; }
.time { width: 1%; text-align: right; font-weight: 650; }
ul { display: flex; flex-wrap: wrap; gap: 2px 16px; margin: 10px 0 0; padding: 0;
  list-style: none; font-size: 12px; }
li svg { margin-right: 5px; vertical-align: -2px; }
@media (max-width: 1000px) { .figures, .logs { grid-template-columns: minmax(0, 1fr); } }
`;

/** For eta. Only charts go in unescaped: the DOM that made them has escaped their text. */
export const TEMPLATE = `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>gangsaw report: <%= it.names.join(', ') %></title>
<style>${STYLE}</style>
</head>
<body>
<% const several = it.names.length > 1 %>
<main style="--across: <%= it.across %>">
<h1>gangsaw report</h1>
<p><%= it.events %> in <%= it.names.join(', ') %></p>
<% for (const warning of it.warnings) { %><p class="warning"><%= warning %></p><% } %>
<section class="figures<%= it.names.length > 3 ? ' wide' : '' %>">
<% for (const rows of it.sections) { %>
<table>
<% if (several) { %><thead><tr><td></td><% for (const name of it.headings) { %>
<th><%= name %></th><% } %></tr></thead><% } %>
<tbody>
<% for (const [label, ...cells] of rows) { %><tr><th><%= label %></th><% for (const cell of cells) { %>
<td><%= cell %></td><% } %></tr><% } %>
</tbody>
</table>
<% } %>
</section>
<% for (const panel of it.panels) { %>
<section>
<h2><%= panel.title %></h2>
<p><%= panel.note %></p>
<% if (panel.legend.length > 0) { %><ul><% for (const { label, colour, points } of panel.legend) { %>
<li><svg width="12" height="12" viewBox="-6 -6 12 12" fill="<%= colour %>"><% if (points) { %>
<polygon points="<%= points.join(' ') %>"/><% } else { %>
<rect x="-6" y="-5" width="12" height="10" rx="2"/><% } %></svg><%= label %></li>
<% } %></ul><% } %>
<div class="logs">
<% panel.charts.forEach((chart, index) => { %>
<div><% if (several) { %><h3><%= it.names[index] %></h3><% } %><%~ chart %></div><% }) %>
</div>
</section>
<% } %>
<section>
<h2>Slowest ranges</h2>
<p>By line where the input is still at hand, else by byte.</p>
<div class="logs">
<% it.slowest.forEach((ranges, index) => { %>
<div>
<% if (several) { %><h3><%= it.names[index] %></h3><% } %>
<% if (ranges.length === 0) { %><p>No work was finished.</p><% } %>
<table class="slowest"><tbody>
<% for (const { time, file, range, worker } of ranges) { %>
<tr><td class="time"><%= time %></td>
<td class="file"><%= file %> <span class="quiet"><%= range %>, on <%= worker %></span></td></tr>
<% } %>
</tbody></table>
</div>
<% }) %>
</div>
</section>
</main>
</body>
</html>
`;
