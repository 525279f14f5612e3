// Shares, their margins of error, and figures as text. The arithmetic is that of analysis/amount.c.
import { facts, threadName } from './profile.js';

/** @typedef {import('./selection.js').Amount} Amount */

const Z_SHARE = 1.96;
/** Stricter, as many rows are compared at once. */
const Z_CHANGE = 3;

/** In percent. @param {number} part @param {number} whole */
export function share(part, whole) {
    return whole ? (100 * part) / whole : 0;
}

/**
 * Kish's effective sample size.
 * @param {number} count
 * @param {number} weight
 * @param {number} squares The sum of the squared weights.
 */
export function effectiveCount(count, weight, squares) {
    return squares ? (weight * weight) / squares : count;
}

/**
 * In points: the distance to the farther end of Wilson's interval.
 * @param {number} percent
 * @param {number} count From effectiveCount.
 */
export function margin(percent, count, z = Z_SHARE) {
    if (!count) return 100;
    const p = Math.min(percent / 100, 1);
    const spread = (z * z) / count;
    const centre = (p + spread / 2) / (1 + spread);
    const radius = (z * Math.sqrt((p * (1 - p) + spread / 4) / count)) / (1 + spread);
    return 100 * (Math.abs(centre - p) + radius);
}

/** How a share moved since the baseline. @param {Amount} part @param {import('./selection.js').Selection} selected */
export function shareChange(part, { whole, wholeSquares }) {
    const before = share(part.baseWeight, whole.baseWeight);
    const after = share(part.weight, whole.weight);
    const chance = Math.hypot(
        margin(before, effectiveCount(whole.baseCount, whole.baseWeight, wholeSquares.base), Z_CHANGE),
        margin(after, effectiveCount(whole.count, whole.weight, wholeSquares.now), Z_CHANGE),
    );
    return { before, after, points: after - before, isReal: Math.abs(after - before) > chance };
}

/** @param {number} percent */
export function percentText(percent) {
    return percent > 0 && percent < 0.05 ? '<0.1%' : `${percent.toFixed(1)}%`;
}

/** @param {number} points */
export function pointsText(points) {
    return `${points < 0 ? '−' : '+'}${Math.abs(points).toFixed(1)}`;
}

const wholeNumbers = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });

/** @param {number} value */
export function numberText(value) {
    return wholeNumbers.format(value);
}

/** @param {number} count @param {string} noun */
export function counted(count, noun, plural = `${noun}s`) {
    return `${numberText(count)} ${count === 1 ? noun : plural}`;
}

/** @param {number} nanoseconds */
export function durationText(nanoseconds) {
    const [size, unit] = nanoseconds >= 1e9 ? [1e9, 's'] : nanoseconds >= 1e6 ? [1e6, 'ms'] : [1e3, 'µs'];
    const value = nanoseconds / size;
    return `${value < 100 ? Number(value.toPrecision(3)) : numberText(value)} ${unit}`;
}

/** "193 snapshots", or "193 samples" of an event. @param {number} count */
export function countText(count) {
    return counted(count, facts.run.event === null ? 'snapshot' : 'sample');
}

/** "193 snapshots, 1.93 s". @param {{ count: number, weight: number }} amount */
export function amountText({ count, weight }) {
    const { single, weighted, weighsTime, event } = facts.run;
    if (single) return counted(count, 'thread');
    if (!weighted) return countText(count);
    if (event === null) return `${countText(count)}, ${durationText(weight)}`;
    const weightText = weighsTime ? `${durationText(weight)} of` : numberText(weight);
    return `${countText(count)}, ${weightText} ${event}`;
}

/** @param {number} thread */
export function threadText(thread) {
    const { tid } = facts.threads[thread];
    return tid === null ? threadName(thread) : `${threadName(thread)} (${tid})`;
}
