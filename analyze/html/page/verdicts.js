// The comparison with a base, and the accounting table, if either was asked for.

const VERDICT_STYLES = { slower: 'bad', faster: 'good', same: 'quiet' };

const signedPercent = (value) => signed(value, (size) => `${size.toFixed(1)}%`);

function openSection(id, verdict, style) {
  $(id).hidden = false;
  Object.assign($(`${id} .verdict`), { textContent: verdict, className: `verdict ${style}` });
}

// Lets a click on a row show the function that it names, if the profile has it.
function revealByName(view) {
  return ({ name }) => {
    const fn = view.profile.functions.findIndex((f) => f.name === name);
    if (fn > 0) view.reveal(fn);
  };
}

const rowNameColumn = {
  title: 'Function',
  value: (row) => row.name,
  show: (row) => shortName(row.name) + (row.includes ? ` (with ${row.includes})` : ''),
  tooltip: (row) => row.name,
};

function interval({ low, delta, high, verdict }, reach) {
  const place = (value) => `${50 + (48 * value) / reach}%`;
  return element('div', { className: `interval ${VERDICT_STYLES[verdict]}` },
    element('i', { style: `left: ${place(low)}; right: ${place(-high)}` }),
    element('b', { style: `left: ${place(delta)}` }));
}

function drawComparison(view) {
  if (!view.profile.comparison) return;
  const { rows, notes: [outcome, ...notes], failed } = view.profile.comparison;
  const metric = view.profile.metrics[view.profile.metric];
  const size = (value) => amount(metric, value);
  const room = metric.time ? 96 : 150;
  const noisy = rows[0].low < rows[0].high;
  const reach = rows.reduce((most, row) => Math.max(most, -row.low, row.high), 1);
  const changed = rows.filter((row) => row.verdict !== 'same').length;
  const number = (title, field, show, width = `${room}px`) =>
    ({ title, width, kind: 'number', value: (row) => row[field] ?? Infinity, show });
  const styled = (row, text) => element('span', { className: VERDICT_STYLES[row.verdict] }, text);
  openSection('#comparison', outcome, failed ? 'bad' : '');
  $('#comparison .hint').textContent = notes.join(' ');
  new Table($('#comparison .table'), [
    rowNameColumn,
    number('Base', 'base', (row) => size(row.base)),
    number('New', 'new', (row) => size(row.new)),
    number('Change', 'delta', (row) => styled(row, signed(row.delta, size))),
    number('%', 'change', (row) =>
      styled(row, row.change === null ? 'new' : signedPercent(100 * row.change)), '84px'),
    { title: '', width: '20%', value: (row) => row.low, show: (row) => interval(row, reach) },
    noisy && number('95% interval', 'low', (row) => `${signed(row.low, size)} to ${signed(row.high, size)}`, `${2 * room}px`),
    { title: 'Verdict', width: '80px', value: (row) => row.verdict, show: (row) => styled(row, row.verdict) },
  ].filter(Boolean), { limit: Math.min(Math.max(changed + 2, 6), 10), onPick: revealByName(view) }).setRows(rows);
}

function drawAccounting(view) {
  if (!view.profile.accounting) return;
  const { rows, notes: [verdict], failed } = view.profile.accounting;
  const fixed = (value) => (Number.isInteger(value) && value > 999 ? count(value) : value.toFixed(3));
  const outside = (row) => Math.abs(row.diff) > row.range;
  const result = (row) => (row.failed ? 'fails' : row.advisory && outside(row) ? 'advisory' : 'agrees');
  const style = (row) => ({ fails: 'bad', advisory: 'warn', agrees: 'good' })[result(row)];
  const number = (title, value, show) => ({ title, value, show, width: '11%', kind: 'number' });
  openSection('#accounting', verdict, failed ? 'bad' : 'good');
  new Table($('#accounting .table'), [
    rowNameColumn,
    { title: 'Metric', width: '9%', value: (row) => row.metric, kind: 'quiet' },
    number('Program', (row) => row.acct, (row) => fixed(row.acct)),
    number('Profile', (row) => row.profile, (row) => fixed(row.profile)),
    number('Difference', (row) => Math.abs(row.diff), (row) => signed(row.diff, fixed)),
    number('Error', (row) => Math.abs(row.error), (row) => signedPercent(row.error)),
    number('Range', (row) => row.range, (row) => `±${fixed(row.range)}`),
    { title: 'Result', width: '9%', value: result, show: (row) => element('span', { className: style(row) }, result(row)) },
  ], { limit: 12, onPick: revealByName(view) })
    .setRows(rows.sort((a, b) => b.failed - a.failed || Math.abs(b.diff) - Math.abs(a.diff)));
}
