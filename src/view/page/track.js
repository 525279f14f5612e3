// Draws what one thread, or all of them, did over time.
import { freshCanvas, themeValue } from './dom.js';
import { facts, hasWaiting, NONE, RUNNABLE, RUNNING, samples, WAITING } from './profile.js';
import { sampleIndex } from './sample_index.js';

export const ALL_THREADS = -1;
const LEAST_BIN_WIDTH = 2;

/**
 * The weight of each state in each bin.
 * @param {number} thread
 * @param {{ start: number, step: number, count: number }} bins
 */
function binWeights(thread, { start, step, count }) {
    const weights = [RUNNING, RUNNABLE, WAITING].map(() => new Float64Array(count));
    const { last, previous, states } = sampleIndex;
    const isAll = thread === ALL_THREADS;
    let sample = isAll ? samples.length - 1 : last[thread];
    for (; sample !== NONE; sample = isAll ? sample - 1 : previous[sample]) {
        const bin = Math.floor((samples.time[sample] - start) / step);
        if (bin >= 0 && bin < count) weights[states[sample]][bin] += samples.weight[sample];
    }
    return weights;
}

/** @type {{ key: string, weights: Float64Array[] }} */
let lastOverall = { key: '', weights: [] };

/**
 * The same for all threads together. It is cached, as it reads every sample and scales the other tracks.
 * @param {{ start: number, step: number, count: number }} bins
 */
function overallWeights(bins) {
    const key = JSON.stringify(bins);
    if (lastOverall.key !== key) lastOverall = { key, weights: binWeights(ALL_THREADS, bins) };
    return lastOverall.weights;
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {number} thread
 * @param {[number, number]} span
 */
export function drawTrack(canvas, thread, [from, to]) {
    const { context, width, height } = freshCanvas(canvas);
    if (width === 0) return;
    // A bin is a whole number of intervals, so that every bin gets the same number of ticks.
    const unit = facts.run.interval || 1;
    const step = Math.ceil(((to - from) * LEAST_BIN_WIDTH) / width / unit) * unit;
    const start = Math.floor(from / step) * step;
    const bins = { start, step, count: Math.ceil((to - start) / step) };
    const weights = thread === ALL_THREADS ? overallWeights(bins) : binWeights(thread, bins);
    const showsStates = thread !== ALL_THREADS && hasWaiting();
    const peak = showsStates ? 0 : Math.max(1, ...overallWeights(bins)[RUNNING]);
    const colors = ['--running', '--runnable', '--waiting'].map(themeValue).slice(0, showsStates ? 3 : 1);
    const edge = (/** @type {number} */ bin) =>
        Math.round(((start + bin * step - from) / (to - from)) * width);

    for (let bin = 0; bin < bins.count; bin++) {
        const full = peak || weights.reduce((sum, weight) => sum + weight[bin], 0);
        let top = height;
        colors.forEach((color, threadState) => {
            if (!weights[threadState][bin]) return;
            const tall = Math.max((weights[threadState][bin] / full) * height, 1);
            context.fillStyle = color;
            context.fillRect(edge(bin), (top -= tall), edge(bin + 1) - edge(bin), tall);
        });
    }
}
