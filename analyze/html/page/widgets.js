// Small parts that every view uses. Text from the profile only ever becomes a text node.

const $ = (selector) => document.querySelector(selector);

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function themeValue(name) {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`).trim();
}

const wholeNumber = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });
const count = (value) => wholeNumber.format(value);
const plural = (n, noun) => `${count(n)} ${noun}${n === 1 ? '' : 's'}`;
const baseName = (path) => path.slice(path.lastIndexOf('/') + 1);
const signed = (value, format) => (value < 0 ? '−' : value > 0 ? '+' : '') + format(Math.abs(value));

function duration(ns) {
  if (ns >= 1e9 || !ns) return `${(ns / 1e9).toFixed(ns >= 1e11 ? 1 : 2)} s`;
  if (ns >= 1e6) return `${(ns / 1e6).toFixed(ns >= 1e8 ? 0 : 1)} ms`;
  return `${(ns / 1e3).toFixed(ns >= 1e4 ? 0 : 1)} µs`;
}

function percent(part, whole) {
  const value = whole ? (100 * part) / whole : 0;
  return value && value < 0.05 ? '<0.1%' : `${value.toFixed(1)}%`;
}

const amount = (metric, value) => (metric.time ? duration(value) : count(value));

// A C++ or Rust name without its template arguments and parameters.
function shortName(name) {
  if (name.length < 32 || name[0] === '<') return name;
  let [short, depth] = ['', 0];
  for (const part of name.split(/(operator(?:\(\)|[<>=-]+)|\(anonymous namespace\)::|->|[<>()])/)) {
    if (part === '<' || part === '(') short += depth++ ? '' : part + '…';
    else if (part === '>' || part === ')') short += --depth ? '' : part;
    else if (!depth && !part.startsWith('(anonymous')) short += part;
  }
  return depth ? name : short.replace(/\(…\)( const)?/g, '');
}

// A row of buttons of which one is pressed.
function choice(container, labels, pressed, onPick) {
  const press = (index) => buttons.forEach((b, i) => b.setAttribute('aria-pressed', i === index));
  const buttons = labels.map((label, index) =>
    element('button', { onclick: () => (press(index), onPick(index)) }, label));
  press(pressed);
  container.replaceChildren(...buttons);
}

function legend(container, entries) {
  container.replaceChildren(...entries.map(([label, colour]) =>
    element('span', {}, element('i', { style: `background: ${colour}` }), label)));
}

// Shows lines of text beside the pointer, or nothing without them.
function tip(event, lines) {
  const box = $('#tip');
  box.hidden = !lines;
  if (!lines) return;
  box.replaceChildren(...lines.filter(Boolean).map((line) => element('div', {}, line)));
  box.style.left = box.style.top = 0;
  const below = event.clientY + 18;
  const fits = below + box.offsetHeight < innerHeight;
  box.style.top = `${fits ? below : event.clientY - box.offsetHeight - 10}px`;
  box.style.left = `${Math.min(event.clientX + 12, innerWidth - box.offsetWidth - 24)}px`;
}

// Clears a canvas to a height and returns a context that draws in CSS pixels.
function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  const scale = Math.min(devicePixelRatio, 16000 / height);
  canvas.width = Math.round(canvas.clientWidth * scale);
  canvas.height = Math.round(height * scale);
  const context = canvas.getContext('2d');
  context.scale(scale, scale);
  context.font = `12px ${getComputedStyle(canvas).fontFamily}`;
  context.textBaseline = 'middle';
  return context;
}

function drawFitted(context, text, x, y, width) {
  let shown = text.slice(0, width / 3);
  for (let needed; shown.length > 2 && (needed = context.measureText(shown).width) > width; )
    shown = `${shown.slice(0, Math.min(shown.length - 2, (shown.length * width) / needed - 1))}…`;
  if (shown.length > 2 || shown === text) context.fillText(shown, x, y);
}

// An amount and its share of the whole, over a bar.
function meter(metric, value, whole, kind = '') {
  if (!value) return '';
  return element('div', { className: `meter ${kind}`, style: `--part: ${(100 * value) / whole}%` },
    amount(metric, value), element('small', {}, percent(value, whole)));
}

// A sortable table that shows its first rows. A column has a `title` and the `value` of a row, and
// may have `show`, `tooltip`, `width` and `kind`. Columns of kind "number" sort downwards at first.
class Table {
  constructor(container, columns, { sortBy = -1, limit, onPick, isPicked }) {
    Object.assign(this, { container, columns, sortBy, limit, onPick, isPicked });
    this.descending = true;
  }

  setRows(rows) {
    const column = this.columns[this.sortBy];
    const sign = this.descending ? -1 : 1;
    this.rows = !column ? rows : rows
      .map((row) => ({ row, key: column.value(row) }))
      .sort((a, b) => (a.key < b.key ? -sign : a.key > b.key ? sign : 0))
      .map(({ row }) => row);
    this.draw();
  }

  draw() {
    const rest = this.rows.length - this.limit;
    const showMore = () => ((this.limit *= 4), this.draw());
    const focused = [...this.container.querySelectorAll('[tabindex]')].indexOf(document.activeElement);
    this.container.replaceChildren(
      element('table', {},
        element('thead', {}, element('tr', {}, ...this.columns.map((_, i) => this.heading(i)))),
        element('tbody', {}, ...this.rows.slice(0, this.limit).map((row) => this.line(row)))),
      element('button', { className: 'more', hidden: rest <= 0, onclick: showMore },
        `Show more (${count(rest)} left)`),
      element('p', { className: 'none', hidden: this.rows.length > 0 }, 'None'));
    this.container.querySelectorAll('[tabindex]')[focused]?.focus({ preventScroll: true });
  }

  heading(index) {
    const { title, kind = '', width } = this.columns[index];
    const cell = pressable(element('th', { className: kind }, title), () => {
      this.descending = index === this.sortBy ? !this.descending : kind === 'number';
      this.sortBy = index;
      this.setRows(this.rows);
    });
    if (width) cell.style.width = width;
    if (index === this.sortBy) cell.ariaSort = this.descending ? 'descending' : 'ascending';
    return cell;
  }

  line(row) {
    const cells = this.columns.map(({ value, show = value, tooltip, kind = '' }) =>
      element('td', { className: kind, title: tooltip?.(row) ?? '' }, show(row)));
    const line = element('tr', { className: this.isPicked?.(row) ? 'picked' : '' }, ...cells);
    return this.onPick ? pressable(line, () => this.onPick(row)) : line;
  }
}

function pressable(target, action) {
  const onkeydown = (event) => event.key === 'Enter' && action();
  return Object.assign(target, { tabIndex: 0, onclick: action, onkeydown });
}
