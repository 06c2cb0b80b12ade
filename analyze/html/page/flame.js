// The flame graph, with its root at the top and the heaviest child first.

const FRAME_HEIGHT = 19;
const ANCESTORS_SHOWN = 3;
const OBJECT_HUES = [26, 205, 145, 48, 275, 178, 340];
const FOUND_HUE = 230;
const VERDICT_HUES = { slower: 2, faster: 150 };

class Flame {
  constructor(view) {
    this.view = view;
    this.canvas = $('#flame canvas');
    this.inverted = false;
    this.byChange = false;
    this.depthLimit = 28;
    this.zoom = []; // the functions from the root to the box that fills the width
    this.hues = this.objectHues();

    choice($('#direction'), ['Top down', 'Bottom up'], 0, (index) => {
      this.inverted = index === 1;
      this.zoom = [];
      this.reweigh();
      this.draw();
    });
    if (view.profile.comparison) this.offerChanges(view.profile.comparison.rows);
    $('#unzoom').onclick = () => this.zoomTo(this.root);
    $('#flame .more').onclick = () => ((this.depthLimit *= 2), this.draw());
    this.canvas.onpointermove = (event) => this.hover(event);
    this.canvas.onpointerleave = () => tip();
    this.canvas.onclick = (event) => {
      const box = this.boxAt(event);
      if (box) this.zoomTo(box);
      if (box?.fn) view.pick(box.fn);
    };
  }

  offerChanges(rows) {
    this.verdicts = new Map(rows.map((row) => [row.name, row.verdict]));
    this.byChange = rows.some((row) => row.verdict !== 'same');
    $('#colouring').hidden = false;
    choice($('#colouring'), ['By object', 'By change'], Number(this.byChange), (index) => {
      this.byChange = index === 1;
      this.draw();
    });
  }

  // The comparison has one row for all the nameless functions of a rebuilt object.
  verdictOn(name, object) {
    const rows = name.startsWith(`${object}+0x`) ? [name, `${object}+*`, '<Nameless>'] : [name];
    return rows.map((row) => this.verdicts.get(row)).find(Boolean);
  }

  // The objects with the most weight of their own get a hue each, for as long as the page is open.
  objectHues() {
    const { profile, weights } = this.view;
    const sums = new Map();
    profile.functions.forEach(({ object }, fn) => {
      if (object) sums.set(object, (sums.get(object) ?? 0) + weights.exclusive[fn]);
    });
    const heaviest = [...sums].sort((a, b) => b[1] - a[1]).slice(0, OBJECT_HUES.length);
    return new Map(heaviest.map(([object], rank) => [object, OBJECT_HUES[rank]]));
  }

  reweigh() {
    this.root = rootBox(this.view.profile, this.view.weights, this.inverted);
  }

  zoomTo(box) {
    this.zoom = [];
    for (; box.parent; box = box.parent) this.zoom.unshift(box.fn);
    this.draw();
  }

  // Fills this.rows with the {box, x, width} of each level.
  layOut(width) {
    const path = [this.root];
    for (const fn of this.zoom) {
      const next = childrenOf(path.at(-1)).find((child) => child.fn === fn);
      if (!next) break;
      path.push(next);
    }
    const shown = path.filter((_, i) => !i || i >= path.length - ANCESTORS_SHOWN);
    const scale = width / path.at(-1).value;
    this.rows = shown.map((box) => [{ box, x: 0, width, above: box !== path.at(-1) }]);
    $('#unzoom').hidden = path.length === 1;
    for (;;) {
      const row = [];
      for (let { box, x } of this.rows.at(-1)) {
        for (const child of childrenOf(box)) {
          if (child.value * scale < 0.5) break;
          row.push({ box: child, x, width: child.value * scale });
          x += child.value * scale;
        }
      }
      $('#flame .more').hidden = !row.length;
      if (!row.length || this.rows.length >= this.depthLimit) return;
      this.rows.push(row);
    }
  }

  colour(hue, shade = 0) {
    const { colour, light, grey } = this.tone;
    if (hue === undefined) return `hsl(218 13% ${grey + shade / 2}%)`;
    return `hsl(${hue + shade * 1.5} ${hue > 100 ? colour * 0.72 : colour}% ${light + shade}%)`;
  }

  // Undefined means grey, which is also for all that a search does not find.
  hueOf(fn) {
    const { profile, matches } = this.view;
    const { name, object } = profile.functions[fn];
    const hue = this.byChange ? VERDICT_HUES[this.verdictOn(name, object)] : this.hues.get(object);
    if (!matches) return hue;
    return matches[fn] ? hue ?? FOUND_HUE : undefined;
  }

  draw() {
    const { picked } = this.view;
    const tone = (name) => Number(themeValue(`frame-${name}`));
    this.tone = { colour: tone('colour'), light: tone('light'), grey: tone('grey') };
    this.layOut(this.canvas.clientWidth);
    const context = freshContext(this.canvas, this.rows.length * FRAME_HEIGHT);
    const [ink, text] = ['frame-ink', 'text'].map(themeValue);
    context.strokeStyle = text;
    context.lineWidth = 1.5;
    this.rows.forEach((row, level) => {
      const y = level * FRAME_HEIGHT;
      for (const { box, x, width, above } of row) {
        const inner = width > 2 ? width - 1 : width;
        context.globalAlpha = above ? 0.7 : 1;
        const hue = this.hueOf(box.fn);
        context.fillStyle = this.colour(hue, ((box.fn * 5) % 7) - 3);
        context.beginPath();
        context.roundRect(x, y, inner, FRAME_HEIGHT - 1, width > 6 ? 2.5 : 0);
        context.fill();
        if (box.fn === picked && width > 3)
          context.strokeRect(x + 0.5, y + 0.5, inner - 1, FRAME_HEIGHT - 2);
        context.fillStyle = hue === undefined ? text : ink;
        if (width > 28)
          drawFitted(context, this.label(box), x + 5, y + FRAME_HEIGHT / 2, width - 9);
      }
    });
    const hues = this.byChange ? Object.entries(VERDICT_HUES) : [...this.hues];
    legend($('#flame .legend'), hues.map(([label, hue]) => [label, this.colour(hue)]));
  }

  label(box) {
    const { profile, metric } = this.view;
    if (box.fn) return shortName(profile.functions[box.fn].name);
    return box.value ? `All · ${amount(metric, box.value)}` : 'Nothing was recorded here';
  }

  boxAt({ offsetX, offsetY }) {
    const row = this.rows[Math.floor(offsetY / FRAME_HEIGHT)];
    return row?.find(({ x, width }) => offsetX >= x && offsetX < x + width)?.box;
  }

  hover(event) {
    const { profile, metric, weights } = this.view;
    const box = this.boxAt(event);
    this.canvas.style.cursor = box ? 'pointer' : '';
    if (!box) return tip();
    const { name, object } = profile.functions[box.fn];
    const share = `${amount(metric, box.value)} · ${percent(box.value, weights.all)} of all`;
    const ofParent = box.parent?.fn ? ` · ${percent(box.value, box.parent.value)} of the box above` : '';
    tip(event, [name.slice(0, 600), share + ofParent, object]);
  }
}
