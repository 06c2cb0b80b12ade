// A lane for each thread, in which the states that it was in are stacked over time.

const AXIS_HEIGHT = 20;
const COLUMN_WIDTH = 2;
const STATES = { running: 'running', runnable: 'waiting for a CPU', lock: 'lock wait', blocked: 'blocked' };

class Timeline {
  constructor(view) {
    this.view = view;
    this.canvas = $('#timeline canvas');
    this.laneLimit = 8;
    this.lanes = this.findLanes(view.profile);
    this.laneHeight = this.lanes.length > 3 ? 22 : 36;
    $('#timeline').hidden = !view.profile.timed;
    $('#timeline .more').onclick = () => ((this.laneLimit *= 4), this.draw());
    this.canvas.onpointerdown = (event) => this.press(event);
    this.canvas.onpointermove = (event) => this.move(event);
    this.canvas.onpointerup = () => this.release();
    this.canvas.onpointercancel = () => ((this.drag = null), this.draw());
    this.canvas.onpointerleave = () => tip();
  }

  // A lane for all threads together, if there are several, and then the busiest first. Those
  // that are shown go in the order in which they began.
  findLanes(profile) {
    const lanes = profile.threads.map((t, thread) => ({ ...t, thread, series: [], busy: 0 }));
    for (const series of profile.series) {
      lanes[series.thread].series.push(series);
      if (profile.metrics[0].factors[series.event])
        lanes[series.thread].busy += series.weight.reduce((a, b) => a + b, 0);
    }
    const used = lanes.filter((lane) => lane.series.length).sort((a, b) => b.busy - a.busy);
    const all = { name: plural(used.length, 'thread'), thread: null, series: profile.series };
    return used.length > 1 ? [all, ...used] : used;
  }

  // The weight of some events in each column of a lane.
  columnSums(lane, wanted) {
    const sums = new Float64Array(this.columns);
    const perTick = this.columns / TICKS;
    for (const { event, size, tick, weight } of lane.series) {
      if (!wanted(event)) continue;
      const lasts = ticksPerUnit(this.view.profile, event) * perTick;
      for (let i = 0; i < size; i++) {
        const [end, length] = [tick[i] * perTick, weight[i] * lasts];
        if (!length) sums[Math.floor(end)] += weight[i];
        else
          for (let c = Math.max(0, Math.floor(end - length)); c < end; c++)
            sums[c] += (weight[i] * (Math.min(end, c + 1) - Math.max(end - length, c))) / length;
      }
    }
    return sums;
  }

  // What to stack in a lane: states for a time metric, else the metric's own events.
  layers(lane) {
    const { profile, metric } = this.view;
    const key = `${this.columns} ${metric.name}`;
    if (lane.key === key) return lane.layers;
    const isState = (state) => (event) => profile.events[event].state === state;
    const inMetric = (event) => metric.factors[event] > 0;
    const states = Object.keys(STATES).filter((state) =>
      profile.events.some((e, i) => e.state === state && (lane.thread !== null || inMetric(i))));
    lane.key = key;
    lane.layers = metric.of_states
      ? states.map((s) => ({ label: STATES[s], colour: s, sums: this.columnSums(lane, isState(s)) }))
      : [{ label: metric.label, colour: 'accent', sums: this.columnSums(lane, inMetric) }];
    return lane.layers;
  }

  totals(lane) {
    const layers = this.layers(lane);
    return Array.from({ length: this.columns }, (_, c) =>
      layers.reduce((total, { sums }) => total + sums[c], 0));
  }

  draw() {
    const { profile, metric, thread } = this.view;
    if (!profile.timed) return;
    const place = (lane) => lane.thread ?? -1;
    const shown = this.lanes.slice(0, this.laneLimit).sort((a, b) => place(a) - place(b));
    this.shown = shown;
    const context = freshContext(this.canvas, AXIS_HEIGHT + shown.length * this.laneHeight);
    this.left = Math.min(190, Math.round(this.canvas.clientWidth / 4));
    this.columns = Math.max(1, Math.floor((this.canvas.clientWidth - this.left) / COLUMN_WIDTH));
    this.width = this.columns * COLUMN_WIDTH;

    const threads = shown.filter((lane) => lane.thread !== null);
    const full = metric.of_states
      ? profile.duration / this.columns
      : threads.reduce((most, lane) => Math.max(most, ...this.totals(lane)), 0);
    shown.forEach((lane, index) => {
      context.globalAlpha = thread === null || thread === lane.thread ? 1 : 0.35;
      const top = lane.thread === null ? Math.max(...this.totals(lane)) : full;
      this.drawLane(context, lane, AXIS_HEIGHT + index * this.laneHeight, top);
    });
    context.globalAlpha = 1;
    this.drawAxis(context);
    this.drawRange(context, this.drag?.range ?? this.view.range);

    const layers = threads.length ? this.layers(threads[0]) : [];
    legend($('#timeline .legend'), layers.map((layer) => [layer.label, `var(--${layer.colour})`]));
    const rest = this.lanes.length - shown.length;
    Object.assign($('#timeline .more'), { hidden: !rest, textContent: `Show more (${count(rest)} left)` });
  }

  drawLane(context, lane, y, full) {
    const height = this.laneHeight - 3;
    const id = lane.thread === null ? '' : String(lane.tid);
    const idLeft = this.left - 10 - context.measureText(id).width;
    context.fillStyle = themeValue('text');
    drawFitted(context, lane.name, 0, y + height / 2, idLeft - 6);
    context.fillStyle = themeValue('quiet');
    context.fillText(id, idLeft, y + height / 2);
    context.fillStyle = themeValue('page');
    context.fillRect(this.left, y, this.width, height);

    // A thread's states always fill its lane; that they seem not to comes from rounded times.
    const fills = this.view.metric.of_states && lane.thread !== null;
    const tops = this.totals(lane).map((total) => (fills && total > full / 2 ? total : full));
    const stacked = new Float64Array(this.columns);
    for (const { colour, sums } of this.layers(lane)) {
      context.fillStyle = themeValue(colour);
      sums.forEach((sum, c) => {
        if (!sum) return;
        const part = (height * sum) / tops[c];
        stacked[c] += part;
        context.fillRect(this.left + c * COLUMN_WIDTH, y + height - stacked[c], COLUMN_WIDTH, part);
      });
    }
  }

  drawAxis(context) {
    const { duration: length, marks } = this.view.profile;
    const rough = (length * 90) / this.width;
    const power = 10 ** Math.floor(Math.log10(rough));
    const step = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
    const [unit, name] = step >= 1e8 ? [1e9, 's'] : [1e6, 'ms'];
    const place = (time) => Math.round(this.left + (time / length) * this.width);
    context.fillStyle = themeValue('quiet');
    for (let time = 0; place(time) < this.left + this.width - 44; time += step) {
      context.fillRect(place(time), 4, 1, AXIS_HEIGHT - 6);
      context.fillText(`${Number((time / unit).toPrecision(6))} ${name}`, place(time) + 5, 9);
    }
    context.fillStyle = themeValue('text');
    for (const { time } of marks) context.fillRect(place(time), AXIS_HEIGHT - 3, 1, 7);
  }

  drawRange(context, range) {
    if (!range) return;
    const [from, to] = range.map((tick) => this.left + (tick / TICKS) * this.width);
    const height = this.canvas.clientHeight;
    context.fillStyle = themeValue('accent');
    for (const edge of [from, to - 2]) context.fillRect(edge, AXIS_HEIGHT - 3, 2, height);
    context.globalAlpha = 0.65;
    context.fillStyle = themeValue('card');
    context.fillRect(this.left, AXIS_HEIGHT, from - this.left, height);
    context.fillRect(to, AXIS_HEIGHT, this.left + this.width - to, height);
  }

  tickAt({ offsetX }) {
    return Math.max(0, Math.min(1, (offsetX - this.left) / this.width)) * TICKS;
  }

  laneAt({ offsetY }) {
    return this.shown[Math.floor((offsetY - AXIS_HEIGHT) / this.laneHeight)];
  }

  press(event) {
    if (event.button) return;
    if (event.offsetX >= this.left) {
      this.drag = { from: this.tickAt(event), range: null };
      this.canvas.setPointerCapture(event.pointerId);
    } else if (this.laneAt(event)) {
      const { thread } = this.laneAt(event);
      this.view.select({ thread: thread === this.view.thread ? null : thread });
    }
  }

  move(event) {
    this.canvas.style.cursor = event.offsetX < this.left ? 'pointer' : 'crosshair';
    if (!this.drag) return tip(event, this.describe(event));
    const ends = [this.drag.from, this.tickAt(event)].sort((a, b) => a - b);
    this.drag.range = ends[1] - ends[0] > (3 * TICKS) / this.width ? ends : null;
    tip();
    this.draw();
  }

  release() {
    if (!this.drag) return;
    const { range } = this.drag;
    this.drag = null;
    this.view.select({ range });
  }

  describe(event) {
    const { profile, metric } = this.view;
    const lane = this.laneAt(event);
    if (!lane?.layers) return null;
    if (event.offsetX < this.left) return [lane.name, lane.process];
    const column = Math.min(this.columns - 1, Math.floor((event.offsetX - this.left) / COLUMN_WIDTH));
    const span = profile.duration / this.columns;
    const mark = profile.marks.find(({ time }) => Math.abs(time / span - column) < 2);
    const parts = lane.layers.filter(({ sums }) => sums[column]).map(({ label, sums }) =>
      `${label}: ${amount(metric, sums[column])}`);
    return [`${lane.name} at ${duration(column * span)}`, ...parts, mark && `mark: ${mark.label}`];
  }
}
