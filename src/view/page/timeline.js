// A track for each thread. Dragging selects a range of time, and a click selects threads.
import { remember } from './address.js';
import { arrowKeys, button, byId, fill, make, paged, styled } from './dom.js';
import { threadText } from './figures.js';
import { facts, hasWaiting, RUNNING, samples, tallies, wholeRun, threadName } from './profile.js';
import { rangeInRun, runEnd } from './sample_index.js';
import { placeStallMarks, startStallMarks } from './stall_marks.js';
import { admitsProgramOf, admitsThread, change, onChange, pickThread, state } from './state.js';
import { ALL_THREADS, drawTrack } from './track.js';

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
    const [name, { tid }] = [threadName(thread), facts.threads[thread]];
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
        return Math.abs(clientX - press.clientX) >= LEAST_DRAG ? rangeInRun(from, to) : null;
    };
    const drag = new AbortController();
    canvas.setPointerCapture(press.pointerId);
    canvas.addEventListener('pointermove', (event) => shadeRange(rangeTo(event) ?? state.range), drag);
    canvas.addEventListener(
        'pointerup',
        (event) => {
            const thread = trackThreads.get(canvas) ?? ALL_THREADS;
            if (Math.abs(event.clientX - press.clientX) >= LEAST_DRAG || thread === ALL_THREADS)
                change({ range: rangeTo(event) });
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
    const whole = [0, runEnd];
    const showRange = () =>
        inputs.forEach((input, end) => {
            const time = (state.range ?? whole)[end];
            const text = time === whole[end] ? '' : String(time / 1e9);
            // Setting even the same text would drop the selection that the Tab key makes.
            if (input.value !== text) input.value = text;
        });
    inputs.forEach((input, end) =>
        input.addEventListener('change', () => {
            const ends = [...(state.range ?? whole)];
            ends[end] = input.value ? Math.round(Number(input.value) * 1e9) : whole[end];
            // The typed end stands, and the other gives way: it is likely to be typed next.
            if (ends[0] >= ends[1]) ends[1 - end] = whole[1 - end];
            change({ range: rangeInRun(ends[0], ends[1]) });
        }),
    );
    onChange(showRange);
}

function showSpan() {
    shownSpan = state.span ?? [0, runEnd];
    drawAxis();
    placeStallMarks(spanFraction);
    drawTracks();
    showSelection();
}

/** @param {[number, number] | null} span */
function zoomTimeline(span) {
    remember({ span }, true);
    showSpan();
}

/** @type {string | null | undefined} */
let listedProgram;

function listTracks() {
    if (listedProgram === state.program) return;
    listedProgram = state.program;
    trackWatcher.disconnect();
    trackThreads.clear();
    tracksInView.clear();
    const list = make('div');
    const more = paged(list, busiestThreads().filter(admitsProgramOf), threadTrack, 100);
    more.addEventListener('click', showSelection);
    const everyThread = button(
        'track-name',
        () => change({ threads: new Set(), program: null }),
        'All threads',
    );
    fill(byId('tracks'), facts.threads.length > 1 && trackRow(ALL_THREADS, everyThread), list, more);
    arrowKeys(list, '.track-name');
}

function showSelection() {
    const { range } = state;
    shadeRange(range);
    byId('zoom-in').hidden = !range || String(range) === String(shownSpan);
    byId('zoom-out').hidden = !state.span;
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
    byId('timeline').classList.toggle('events', !hasWaiting());

    byId('tracks').addEventListener('pointerdown', dragRange);
    byId('zoom-in').addEventListener('click', () => zoomTimeline(state.range));
    byId('zoom-out').addEventListener('click', () => zoomTimeline(null));
    connectRangeInputs();
    startStallMarks();
    onChange(listTracks);
    onChange((changes) => ('span' in changes ? showSpan() : showSelection()));
    new ResizeObserver(showSpan).observe(byId('axis'));
}
