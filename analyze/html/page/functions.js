// The tables of functions and lines, and the details of the function that is picked.

const CONTEXT_LINES = 2;
const SOURCE_LINES_SHOWN = 6;
const NEWER = 'is newer than its binary, so its lines may have moved';

function nameColumn({ profile }, title, fnOf = (fn) => fn) {
  const value = (row) => profile.functions[fnOf(row)].name;
  return { title, value, show: (row) => shortName(value(row)), tooltip: value };
}

function meterColumn(view, title, value, kind) {
  const show = (row) => meter(view.metric, value(row), view.weights.all, kind);
  const width = view.profile.metrics.every(({ time, total }) => time || total < 1e6) ? '136px' : '185px';
  return { title, value, show, width, kind: 'number' };
}

function sourceRemark(files) {
  const newer = files.find((file) => file.newer);
  if (newer) return `${baseName(newer.path)} ${NEWER}`;
  const found = files.some((file) => Object.keys(file.text).length);
  return found ? '' : 'No source file was found; --path-map says where they are';
}

class Functions {
  constructor(view) {
    this.view = view;
    const { profile } = view;
    const object = (fn) => profile.functions[fn].object;
    this.functions = new Table($('#functions .table'), [
      meterColumn(view, 'Self', (fn) => view.weights.exclusive[fn], 'self'),
      meterColumn(view, 'Total', (fn) => view.weights.inclusive[fn]),
      nameColumn(view, 'Function'),
      { title: 'Object', value: object, tooltip: object, width: '16%', kind: 'quiet' },
    ], { sortBy: 0, limit: 20, onPick: (fn) => view.pick(fn), isPicked: (fn) => fn === view.picked });

    [this.callers, this.callees] = [['callers', 'Called by'], ['callees', 'Calls']].map(([id, title]) =>
      new Table($(`#${id}`), [
        nameColumn(view, title),
        meterColumn(view, 'Total', (fn) => this.neighbours[id][fn]),
      ], { sortBy: 1, limit: 5, onPick: (fn) => view.pick(fn) }));

    const place = (line) => profile.lines[line];
    const where = (line) => `${profile.files[place(line).file].path}:${place(line).line}`;
    const text = (line) => profile.files[place(line).file].text[place(line).line]?.trim() ?? '';
    this.lines = new Table($('#lines .table'), [
      meterColumn(view, 'Self', (line) => view.weights.lines[line], 'self'),
      { title: 'Line', value: where, show: (line) => baseName(where(line)), tooltip: where, width: '17%' },
      { ...nameColumn(view, 'Function', (line) => place(line).fn), width: '24%' },
      { title: 'Source', value: text, tooltip: text, kind: 'code' },
    ], { sortBy: 0, limit: 15, onPick: (line) => view.reveal(place(line).fn) });
    const flat = profile.tree.parent.every((parent) => parent <= 0); // as exact counts are
    $('#callers').hidden = $('#callees').hidden = flat;
    $('#lines').hidden = profile.lines.length === 1;
    $('#lines .hint').textContent = sourceRemark(profile.files);
  }

  // Line 0 stands for all code without line information.
  hotLines() {
    return nonZero(this.view.weights.lines).filter(Boolean);
  }

  drawTables() {
    const { profile, weights, matches } = this.view;
    const rows = nonZero(weights.inclusive).filter((fn) => !matches || matches[fn]);
    $('#functions .hint').textContent = count(rows.length);
    this.functions.setRows(rows);
    this.lines.setRows(this.hotLines().filter((line) => !matches || matches[profile.lines[line].fn]));
  }

  drawDetails() {
    const { profile, weights, metric, picked } = this.view;
    const { name, object } = profile.functions[picked];
    const [self, total] = [weights.exclusive, weights.inclusive].map((w) => amount(metric, w[picked]));
    this.functions.draw();
    $('#details').hidden = !picked;
    $('#details h2').textContent = name;
    $('#details > p').textContent = [object, `${self} self`, `${total} total`].filter(Boolean).join(' · ');
    this.neighbours = neighbours(profile, weights, picked);
    this.callers.setRows(nonZero(this.neighbours.callers).filter(Boolean));
    this.callees.setRows(nonZero(this.neighbours.callees));
    this.drawSource();
  }

  // The hottest lines of the picked function, file by file.
  drawSource() {
    const { profile, weights, picked } = this.view;
    const files = new Map();
    const own = this.hotLines().filter((line) => profile.lines[line].fn === picked);
    for (const index of own.sort((a, b) => weights.lines[b] - weights.lines[a])) {
      const { file, line } = profile.lines[index];
      if (!files.has(file)) files.set(file, new Map());
      files.get(file).set(line, weights.lines[index]);
    }
    $('#source').replaceChildren(
      ...[...files].slice(0, 3).flatMap(([file, values]) => this.excerpt(profile.files[file], values)));
  }

  excerpt({ path, text, newer }, values) {
    const { metric, weights, picked } = this.view;
    const numbers = new Set();
    for (const hot of [...values.keys()].slice(0, SOURCE_LINES_SHOWN))
      for (let line = hot - CONTEXT_LINES; line <= hot + CONTEXT_LINES; line++)
        if (line === hot || line in text) numbers.add(line);
    const lines = [...numbers].sort((a, b) => a - b).map((line, index) => {
      const value = values.get(line) ?? 0;
      const style = `--part: ${(100 * value) / weights.exclusive[picked]}%`;
      return element('div', { className: index && !numbers.has(line - 1) ? 'apart' : '' },
        element('span', { className: 'meter self', style }, value ? amount(metric, value) : ''),
        element('span', { className: 'quiet' }, line),
        element('code', { title: text[line] ?? '' }, text[line] ?? ''));
    });
    return [element('h3', {}, path, element('i', { className: 'warn' }, newer ? ` ${NEWER}` : '')), ...lines];
  }
}
