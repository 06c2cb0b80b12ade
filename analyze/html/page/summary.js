// The top of the page: what was run, its totals, and any reason to doubt them.

const COMPLETE_ENOUGH = 0.99;
const UNPLACED_ENOUGH = 0.02;

function drawSummary(profile) {
  const { runs, summary } = profile;
  const [first] = runs;
  const hosts = new Set(runs.map((run) => run.host));
  const started = new Date(first.started * 1000);
  document.title = `${first.command} · recana`;
  $('#command').textContent = $('#command').title = first.command;
  $('#origin').textContent = [
    runs.length > 1 ? plural(runs.length, 'experiment') : first.path,
    hosts.size > 1 ? plural(hosts.size, 'host') : first.host,
    first.arch,
    started.toLocaleString('en-GB', { dateStyle: 'medium', timeStyle: 'short' }),
  ].filter(Boolean).join(' · ');
  $('#footer').textContent = `recana ${profile.version}`;

  const figure = (label, text, className = '') =>
    element('div', {}, element('dt', {}, label), element('dd', { className }, text));
  const [main] = profile.metrics;
  const complete = summary.complete_stacks;
  $('#figures').append(figure(main.label, amount(main, main.total)));
  if (summary.wall) $('#figures').append(figure('Elapsed', duration(summary.wall)));
  if (summary.processes > 1) $('#figures').append(figure('Processes', count(summary.processes)));
  $('#figures').append(figure('Threads', count(summary.threads)));
  if (summary.samples)
    $('#figures').append(
      figure('Samples', count(summary.samples)),
      figure('Complete stacks', percent(Math.floor(complete * 1000), 1000),
        complete < COMPLETE_ENOUGH ? 'warn' : ''),
      figure('Lost', count(summary.lost), summary.lost ? 'warn' : ''));
  if (summary.charged && main.name === 'cpu' && !profile.filtered)
    $('#figures').append(figure('Of kernel’s CPU time', percent(main.total, summary.charged)));
  $('#notes').append(...doubts(profile).map((text) => element('li', {}, text)));
}

function doubts(profile) {
  const { runs, summary, functions } = profile;
  const [main] = profile.metrics;
  const weights = weigh(profile, main, null, null);
  const share = (name) => {
    const weight = weights.exclusive[functions.findIndex((fn) => fn.name === name)];
    return weight > UNPLACED_ENOUGH * weights.all && `${percent(weight, weights.all)} is in ${name}`;
  };
  const [unknown, unsampled] = ['<Unknown>', '<Unsampled>'].map(share);
  const failed = runs.find((run) => run.status);
  const scaled = profile.metrics.filter((metric) => metric.scaled).map((metric) => metric.name);
  return [
    !summary.finished && 'The recording did not finish, so its end is missing.',
    failed && `The command exited with ${failed.status}.`,
    profile.filtered && 'Filters were given, so this is only a part of what was recorded.',
    summary.lost && `${plural(summary.lost, 'sample')} could not be read in time. A lower -F loses fewer.`,
    summary.lost_records && `${plural(summary.lost_records, 'other record')} got lost, so some names may be missing.`,
    summary.throttled && `The kernel throttled sampling ${plural(summary.throttled, 'time')}.`,
    summary.complete_stacks < COMPLETE_ENOUGH &&
      'Stacks that could not be followed to their start are under <Truncated-stack>, and missing from their outer callers’ totals.',
    unknown && `${unknown}: code in no known file. For a JIT compiler, have it write a perf map.`,
    unsampled && `${unsampled}: time that no sample covers, as in very short threads.`,
    scaled.length && `Estimated, because the counters were shared: ${scaled.join(', ')}.`,
  ].filter(Boolean);
}
