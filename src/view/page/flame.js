// The flame graph: zoom, search, and the keyboard. Its canvas is one screen tall, however deep the stacks are.
import { remember } from './address.js';
import { button, choice, emptyNote, fill, make, styled } from './dom.js';
import { amountText, percentText, pointsText, share, shareChange } from './figures.js';
import { layOut, paintFlame, ROW_HEIGHT } from './flame_canvas.js';
import { framesChoice, functionLink, homeLink } from './parts.js';
import { facts, frameModule } from './profile.js';
import { SearchBox } from './search.js';
import { selection } from './selection.js';
import { state } from './state.js';
import { TreeNode } from './tree.js';

/** @param {TreeNode} node */
function nodeFigures(node) {
    const { whole } = selection();
    const { weight, cpu, asleep } = node.total;
    const texts = [`${percentText(share(weight, whole.weight))} (${amountText(node.total)})`];
    if (node.parent && !node.shape.bottomUp)
        texts.push(`self ${percentText(share(node.selfWeight, whole.weight))}`);
    const states = Object.entries({ 'on CPU': cpu, runnable: weight - cpu - asleep, waiting: asleep })
        .filter(([, part]) => part > 0)
        .map(([name, part]) => (part < weight ? `${percentText(share(part, weight))} of it ${name}` : name));
    if (cpu < weight) texts.push(states.join(', '));
    if (whole.baseCount && node.parent) {
        const { before, points, isReal } = shareChange(node.total, selection());
        texts.push(
            `was ${percentText(before)}: ${isReal ? `${pointsText(points)} points` : 'within the sampling error'}`,
        );
    }
    return texts;
}

function flameLegend() {
    const entries = facts.options.diff
        ? [
              ['grown', 'grew'],
              ['shrunk', 'shrank'],
              ['neutral', 'within the sampling error'],
          ]
        : [
              ['hot', 'mostly busy'],
              ['cold', 'mostly waiting'],
              ['system', 'system code'],
          ];
    return make('div', 'legend', ...entries.map(([kind, text]) => make('span', `key-${kind}`, text)));
}

class FlameGraph {
    canvas = make('canvas', {
        tabindex: 0,
        role: 'application',
        'aria-label': 'Flame graph. Arrow keys move, Enter zooms, Escape resets.',
    });
    graph = make('div', 'flame', this.canvas);
    status = make('div', { class: 'flame-status', role: 'status' });
    tooltip = make('div', { class: 'tooltip', hidden: true });
    searchBox = new SearchBox(() => this.search());
    resetButton = button('', () => this.reset(), 'Reset zoom');

    root = new TreeNode({ bottomUp: state.bottomUp, lines: state.lines });
    zoomed = this.root;
    current = this.root;
    /** @type {import('./flame_canvas.js').Box[][]} */
    rows = [];

    constructor() {
        this.canvas.addEventListener('click', (event) => this.zoom(this.nodeAt(event) ?? this.zoomed));
        this.canvas.addEventListener('pointermove', (event) => this.hover(event));
        this.canvas.addEventListener('pointerleave', () => (this.tooltip.hidden = true));
        this.canvas.addEventListener('keydown', (event) => this.press(event));
        for (const name of ['focus', 'blur']) this.canvas.addEventListener(name, () => this.paint());
    }

    /** @param {Partial<import('./tree.js').TreeShape>} changes */
    reshape(changes) {
        remember({ ...changes, zoom: [] }, true);
        this.root = new TreeNode({ ...this.root.shape, ...changes });
        this.searchBox.run(state.lines);
        this.zoom(this.root);
    }

    /** @param {TreeNode} node @param {boolean} isStep Whether Back undoes it. */
    zoom(node, isStep = true) {
        remember({ zoom: node.lineage.slice(1).map(({ label }) => label) }, isStep);
        this.zoomed = node;
        this.showMatchedShare();
        this.resetButton.disabled = node === this.root;
        this.tooltip.hidden = true;
        this.arrange();
        this.point(node);
    }

    reset() {
        this.zoom(this.root);
        this.canvas.focus({ preventScroll: true });
    }

    arrange() {
        this.rows = layOut(this.zoomed, this.graph.clientWidth);
        styled(this.graph, '--height', this.rows.length * ROW_HEIGHT);
    }

    /** @param {TreeNode} node */
    point(node) {
        this.current = node;
        const isCode = node.parent && frameModule(node.frame);
        fill(
            this.status,
            isCode ? functionLink(node.frame, node.label) : make('span', 'name', node.label),
            isCode && homeLink(node),
            make('span', 'muted', nodeFigures(node).join(' · ')),
        );
        this.paint();
    }

    paint() {
        const top = Math.max(
            this.canvas.getBoundingClientRect().top - this.graph.getBoundingClientRect().top,
            0,
        );
        const marked = this.canvas.matches(':focus-visible') ? this.current : null;
        const { matches } = this.searchBox;
        paintFlame(
            this.canvas,
            { rows: this.rows, top, zoomed: this.zoomed, marked },
            matches && ((node) => matches.hasFrame(node.frame)),
        );
    }

    search() {
        this.searchBox.run(state.lines);
        this.showMatchedShare();
        this.paint();
    }

    showMatchedShare() {
        const { matches, output } = this.searchBox;
        if (matches) output.value = matches.text(this.zoomed);
    }

    /** @param {MouseEvent} event */
    nodeAt({ clientX, clientY }) {
        const { left, top } = this.graph.getBoundingClientRect();
        const row = this.rows[Math.floor((clientY - top) / ROW_HEIGHT)];
        return row?.find(({ x, width }) => clientX - left >= x && clientX - left < x + width)?.node;
    }

    /** @param {PointerEvent} event */
    hover(event) {
        const { tooltip } = this;
        const node = this.nodeAt(event);
        this.canvas.classList.toggle('over-box', Boolean(node));
        tooltip.hidden = !node;
        if (!node) return;
        fill(
            tooltip,
            make('div', 'name', node.label),
            node.parent && make('div', 'place', node.home),
            ...nodeFigures(node).map((text) => make('div', {}, text)),
        );
        const fitsBelow = event.clientY + 18 + tooltip.offsetHeight < innerHeight;
        styled(
            tooltip,
            '--x',
            Math.max(Math.min(event.clientX + 12, innerWidth - tooltip.offsetWidth - 24), 0),
        );
        styled(tooltip, '--y', fitsBelow ? event.clientY + 18 : event.clientY - 12 - tooltip.offsetHeight);
    }

    /** @param {string} key */
    neighbourFor(key) {
        const { current } = this;
        const row = this.rows[current.depth] ?? [];
        const at = row.findIndex((box) => box.node === current);
        if (key === 'ArrowUp') return current.parent;
        if (key === 'ArrowLeft') return row[at - 1]?.node;
        if (key === 'ArrowRight') return row[at + 1]?.node;
        const below = new Set(this.rows[current.depth + 1]?.map((box) => box.node));
        return current.children.find((child) => below.has(child));
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        if (event.altKey || event.ctrlKey || event.metaKey) return;
        if (event.key.startsWith('Arrow')) this.point(this.neighbourFor(event.key) ?? this.current);
        else if (event.key === 'Enter' || event.key === ' ') this.zoom(this.current);
        else return;
        event.preventDefault();
        const y = this.graph.getBoundingClientRect().top + this.current.depth * ROW_HEIGHT;
        const lowest = innerHeight - this.status.offsetHeight - 2 * ROW_HEIGHT;
        scrollBy(0, y - Math.min(Math.max(y, ROW_HEIGHT), lowest));
    }
}

/** @param {AbortSignal} signal Fires when the tab is replaced. */
export function flameTab(signal) {
    if (!selection().whole.count) return emptyNote();
    const flame = new FlameGraph();
    flame.zoom(flame.root.find(state.zoom), false);
    flame.search();

    const redraw = () => {
        flame.arrange();
        flame.paint();
    };
    // It has a width once the caller has attached it, and a key may come before the observer's first call.
    queueMicrotask(redraw);
    const watcher = new ResizeObserver(redraw);
    // Watch the toolbar: it has the graph's width, and laying out the graph does not resize it.
    const toolbar = make(
        'div',
        'toolbar',
        choice(
            'Direction',
            [
                [false, 'Top down'],
                [true, 'Bottom up'],
            ],
            state.bottomUp,
            (bottomUp) => flame.reshape({ bottomUp }),
        ),
        framesChoice((lines) => flame.reshape({ lines })),
        flame.resetButton,
        flame.searchBox.input,
        flame.searchBox.output,
        flameLegend(),
    );
    watcher.observe(toolbar);
    signal.addEventListener('abort', () => watcher.disconnect());
    for (const name of ['scroll', 'resize', 'themechange'])
        addEventListener(name, () => flame.paint(), { signal });
    return make('section', 'card', toolbar, flame.graph, flame.status, flame.tooltip);
}
