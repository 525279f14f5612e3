// A track for each thread. Dragging selects a range of time, and a click selects threads.
import { arrowKeys, button, byId, fill, make, paged, styled } from './dom.js';
import { threadText } from './figures.js';
import { facts, RUNNING, samples, tallies, wholeRun } from './profile.js';
import { admitsThread, change, onChange, pickThread, state } from './state.js';
import { ALL_THREADS, drawTrack, runEnd } from './track.js';

const LEAST_DRAG = 4;

/** @type {[number, number]} */
let shownSpan = [0, runEnd];

/** @type {Map<HTMLCanvasElement, number>} The thread of each track. */
const trackThreads = new Map();
/** @type {Set<HTMLCanvasElement>} Only these are drawn, so that any number of threads is quick. */
const tracksInView = new Set();

const trackWatcher = new IntersectionObserver((entries) => {
    for (const entry of entries) {
        const canvas = /** @type {HTMLCanvasElement} */ (entry.target);
        if (entry.isIntersecting) tracksInView.add(canvas);
        else tracksInView.delete(canvas);
    }
    drawTracks();
});

export function drawTracks() {
    for (const canvas of tracksInView) drawTrack(canvas, trackThreads.get(canvas) ?? ALL_THREADS, shownSpan);
}

/** @param {number} thread @param {HTMLElement} name */
function trackRow(thread, name) {
    const canvas = make('canvas');
    trackThreads.set(canvas, thread);
    trackWatcher.observe(canvas);
    return make('div', 'track', name, canvas);
}

/** @param {number} thread */
function threadTrack(thread) {
    const { name, tid } = facts.threads[thread];
    const attributes = {
        class: 'track-name',
        tabindex: -1,
        title: threadText(thread),
        'aria-pressed': false,
    };
    const pick = (/** @type {MouseEvent} */ event) => pickThread(thread, event);
    return trackRow(
        thread,
        button(attributes, pick, make('span', {}, name), ' ', make('small', {}, String(tid ?? ''))),
    );
}

function busiestThreads() {
    const cpu = new Float64Array(facts.threads.length);
    for (let tally = 0; tally < tallies.length; tally++)
        if (tallies.state[tally] === RUNNING) cpu[tallies.thread[tally]] += wholeRun.weights[tally];
    return facts.threads.map((_, thread) => thread).sort((a, b) => cpu[b] - cpu[a]);
}

/** @param {number} time */
function spanFraction(time) {
    return Math.min(Math.max((time - shownSpan[0]) / (shownSpan[1] - shownSpan[0]), 0), 1);
}

function drawAxis() {
    const axis = byId('axis');
    const least = (shownSpan[1] - shownSpan[0]) / Math.max(axis.clientWidth / 64, 3);
    const power = 10 ** Math.floor(Math.log10(least));
    const step = power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
    const decimals = Math.max(9 - Math.floor(Math.log10(step)), 0);
    fill(axis);
    for (let time = Math.ceil(shownSpan[0] / step) * step; time < shownSpan[1] - step / 2; time += step)
        axis.append(
            styled(make('span', {}, `${(time / 1e9).toFixed(decimals)} s`), '--at', spanFraction(time)),
        );
}

/** @param {[number, number] | null} range */
function shadeRange(range) {
    const shade = byId('shade');
    shade.hidden = !range;
    if (!range) return;
    styled(styled(shade, '--from', spanFraction(range[0])), '--to', spanFraction(range[1]));
}

/** @param {PointerEvent} press */
function dragRange(press) {
    const canvas = press.target;
    if (!(canvas instanceof HTMLCanvasElement) || press.button !== 0) return;
    const { left, width } = canvas.getBoundingClientRect();
    // Round to the precision of one pixel.
    const grain = 10 ** Math.max(Math.floor(Math.log10((shownSpan[1] - shownSpan[0]) / width)), 3);
    /** @param {number} x */
    const timeAt = (x) => {
        const time =
            shownSpan[0] + Math.min(Math.max((x - left) / width, 0), 1) * (shownSpan[1] - shownSpan[0]);
        return Math.round(time / grain) * grain;
    };
    /** @param {PointerEvent} event @returns {[number, number] | null} */
    const rangeTo = ({ clientX }) => {
        const [from, to] = [
            timeAt(Math.min(clientX, press.clientX)),
            timeAt(Math.max(clientX, press.clientX)),
        ];
        return Math.abs(clientX - press.clientX) >= LEAST_DRAG && from < to ? [from, to] : null;
    };
    const drag = new AbortController();
    canvas.setPointerCapture(press.pointerId);
    canvas.addEventListener('pointermove', (event) => shadeRange(rangeTo(event) ?? state.range), drag);
    canvas.addEventListener(
        'pointerup',
        (event) => {
            const thread = trackThreads.get(canvas) ?? ALL_THREADS;
            if (rangeTo(event) || thread === ALL_THREADS) change({ range: rangeTo(event) });
            else pickThread(thread, event);
        },
        drag,
    );
    canvas.addEventListener(
        'lostpointercapture',
        () => {
            drag.abort();
            shadeRange(state.range);
        },
        drag,
    );
}

/** Two input fields for the ends of the range, in seconds. */
function connectRangeInputs() {
    const inputs = ['range-from', 'range-to'].map((id) => /** @type {HTMLInputElement} */ (byId(id)));
    inputs[1].placeholder = (runEnd / 1e9).toFixed(2);
    for (const input of inputs) {
        input.addEventListener('change', () => {
            const ends = inputs.map(({ value }, end) =>
                value ? Math.round(Number(value) * 1e9) : end * runEnd,
            );
            const [from, to] = ends.sort((a, b) => a - b);
            change({ range: inputs.some(({ value }) => value) ? [from, to] : null });
        });
    }
    onChange(({ range }) => {
        if (range === undefined) return;
        inputs.forEach((input, end) => {
            const typed = input.value ? Math.round(Number(input.value) * 1e9) : end * runEnd;
            if (typed !== range?.[end]) input.value = range ? String(range[end] / 1e9) : '';
        });
    });
}

/** @param {[number, number]} span */
function showSpan(span) {
    shownSpan = span;
    drawAxis();
    drawTracks();
    showSelection();
}

function showSelection() {
    const { range } = state;
    shadeRange(range);
    byId('zoom-in').hidden = !range || range[0] === range[1] || range === shownSpan;
    byId('zoom-out').hidden = shownSpan[0] === 0 && shownSpan[1] === runEnd;
    byId('hint').hidden = !byId('zoom-in').hidden || !byId('zoom-out').hidden;
    for (const [canvas, thread] of trackThreads) {
        if (thread === ALL_THREADS) continue;
        canvas.parentElement?.classList.toggle('left-out', !admitsThread(thread));
        canvas.previousElementSibling?.setAttribute('aria-pressed', String(state.threads.has(thread)));
    }
}

export function startTimeline() {
    if (facts.run.single || samples.length === 0) return;
    byId('timeline').hidden = false;
    byId('timeline').classList.toggle('events', facts.run.event !== null);

    const list = make('div');
    const more = paged(list, busiestThreads(), threadTrack, 100);
    more.addEventListener('click', showSelection);
    const everyThread = button('track-name', () => change({ threads: new Set() }), 'All threads');
    fill(byId('tracks'), facts.threads.length > 1 && trackRow(ALL_THREADS, everyThread), list, more);
    arrowKeys(list, '.track-name');

    byId('tracks').addEventListener('pointerdown', dragRange);
    byId('zoom-in').addEventListener('click', () => showSpan(state.range ?? shownSpan));
    byId('zoom-out').addEventListener('click', () => showSpan([0, runEnd]));
    connectRangeInputs();
    onChange(showSelection);
    new ResizeObserver(() => showSpan(shownSpan)).observe(byId('axis'));
}
