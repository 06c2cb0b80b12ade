// Holds what the reader has chosen, and redraws the views when it changes.

class View {
  constructor(profile) {
    this.profile = profile;
    this.metric = profile.metrics[profile.metric];
    this.thread = null;
    this.range = null;
    this.matches = null; // with a search, 1 for each function that it finds
    this.reweigh();
    this.picked = this.hottest();
    this.timeline = new Timeline(this);
    this.flame = new Flame(this);
    this.functions = new Functions(this);
  }

  reweigh() {
    this.weights = weigh(this.profile, this.metric, this.thread, this.range);
  }

  hottest() {
    const { exclusive } = this.weights;
    return exclusive.reduce((best, value, fn) => (value > exclusive[best] ? fn : best), 0);
  }

  // Changes any of metric, thread and range.
  select(changes) {
    Object.assign(this, changes);
    this.reweigh();
    if (!this.weights.inclusive[this.picked]) this.picked = this.hottest();
    this.draw();
  }

  pick(fn) {
    this.picked = fn;
    this.flame.draw();
    this.functions.drawDetails();
  }

  reveal(fn) {
    this.pick(fn);
    $('#details').scrollIntoView({ block: 'nearest', behavior: 'smooth' });
  }

  search(text) {
    const found = matcher(text);
    this.matches = text ? Uint8Array.from(this.profile.functions, (f, fn) => fn && found(f.name)) : null;
    this.drawStatus();
    this.flame.draw();
    this.functions.drawTables();
  }

  draw() {
    this.drawStatus();
    this.flame.reweigh();
    this.drawCanvases();
    this.functions.drawTables();
    this.functions.drawDetails();
  }

  drawCanvases() {
    this.timeline.draw();
    this.flame.draw();
  }

  drawStatus() {
    const { profile, weights, matches, range } = this;
    const thread = profile.threads[this.thread];
    const times = range?.map((tick) => duration((tick / TICKS) * profile.duration));
    const parts = [thread && `${thread.name} ${thread.tid}`, times?.join(' to ')].filter(Boolean);
    Object.assign($('#selection'), { hidden: !parts.length, textContent: parts.join(', ') });
    const under = matches && weightUnder(profile, weights, matches);
    $('#matched').textContent = matches
      ? `${amount(this.metric, under)} matched (${percent(under, weights.all)})` : '';
  }
}

// Text matches in any letter case; /text/ is a regular expression.
function matcher(text) {
  if (!/^\/.+\/$/.test(text)) return (name) => name.toLowerCase().includes(text.toLowerCase());
  try {
    const pattern = new RegExp(text.slice(1, -1));
    return (name) => pattern.test(name);
  } catch {
    return () => false;
  }
}

function bindControls(view) {
  const { metrics } = view.profile;
  const [root, search] = [document.documentElement, $('#search')];
  choice($('#metrics'), metrics.map((metric) => metric.label), view.profile.metric,
    (index) => view.select({ metric: metrics[index] }));
  $('#selection').onclick = () => view.select({ thread: null, range: null });
  $('#theme').onclick = () => (root.classList.toggle('dark'), view.drawCanvases());
  search.oninput = () => view.search(search.value.trim());
  onresize = () => view.drawCanvases();
  onkeydown = (event) => {
    if (event.target === search) return;
    if (event.key === '/') (event.preventDefault(), search.focus());
    if (event.key === 'Escape') view.flame.zoomTo(view.flame.root);
  };
}

document.documentElement.classList.toggle('dark', matchMedia('(prefers-color-scheme: dark)').matches);
const view = new View(readProfile($('#profile').textContent, $('#samples').textContent));
drawSummary(view.profile);
drawComparison(view);
drawAccounting(view);
bindControls(view);
view.draw();
