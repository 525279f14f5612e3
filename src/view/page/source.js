// The source of the sampled functions, hottest first, with the share of each line.
import { button, emptyNote, make, paged, styled, tableHead } from './dom.js';
import { amountText, percentText, share } from './figures.js';
import { functionLink, staleBadge } from './parts.js';
import { excerpts, facts, frameName, frames, NONE, RUNNING, stacks, tallies } from './profile.js';
import { selection, sumByKey } from './selection.js';
import { state } from './state.js';

/** @typedef {{ own: number, total: import('./selection.js').Amount }} Heat */
/** @typedef {{ frame: number, own: number, ownCpu: number, total: number, lines: Map<number, Heat> }} Listing */

/** Lines shown around a sampled one; longer stretches without snapshots are folded. */
const CONTEXT_LINES = 6;

/** A function's lines in one file. @param {number} frame */
function listingKey(frame) {
    return frames.file[frame] === NONE ? NONE : frames.name[frame] * facts.files.length + frames.file[frame];
}

/** The same number for all frames of one line of a listing, as one function may be in several binaries. */
function lineKeys() {
    /** @type {Map<string, number>} */
    const firstFrames = new Map();
    return frames.line.map((line, frame) => {
        const key = `${listingKey(frame)} ${line}`;
        if (!firstFrames.has(key)) firstFrames.set(key, frame);
        return firstFrames.get(key) ?? frame;
    });
}

/** The chosen function, then those that used a CPU, then those that waited. */
function rankedListings() {
    /** @type {Map<number, Listing>} */
    const listings = new Map();
    for (const [key, { frame, total }] of sumByKey((stack) => listingKey(stacks.frame[stack])))
        if (total.count)
            listings.set(key, { frame, own: 0, ownCpu: 0, total: total.weight, lines: new Map() });
    const keys = lineKeys();
    for (const [frame, { total }] of sumByKey((stack) => keys[stacks.frame[stack]]))
        if (total.count) listings.get(listingKey(frame))?.lines.set(frames.line[frame], { own: 0, total });

    // As in the summary, a line's own time includes the system code that it calls.
    selection().weights.forEach((weight, tally) => {
        const frame = stacks.frame[tallies.lead[tally]];
        const listing = listings.get(listingKey(frame));
        const heat = listing?.lines.get(frames.line[frame]);
        if (!listing || !heat) return;
        heat.own += weight;
        listing.own += weight;
        if (tallies.state[tally] === RUNNING) listing.ownCpu += weight;
    });
    const focused = state.focus === null ? undefined : listings.get(listingKey(state.focus));
    return [...listings.values()].sort(
        (a, b) =>
            Number(b === focused) - Number(a === focused) ||
            b.ownCpu - a.ownCpu ||
            b.own - a.own ||
            b.total - a.total,
    );
}

/** In order. @param {Listing} listing */
function lineNumbers({ frame, lines }) {
    const numbers = new Set(lines.keys());
    for (let row = 0; row < excerpts.length; row++) {
        if (excerpts.name[row] !== frames.name[frame] || excerpts.file[row] !== frames.file[frame]) continue;
        for (let line = excerpts.first[row]; line <= excerpts.last[row]; line++) numbers.add(line);
    }
    return [...numbers].sort((a, b) => a - b);
}

/** @param {Listing} listing @param {number} line */
function sourceRow(listing, line) {
    const heat = listing.lines.get(line);
    /** @param {number | undefined} weight */
    const cell = (weight) =>
        make('td', 'figure', weight ? percentText(share(weight, selection().whole.weight)) : '');
    const isFocus =
        state.focus !== null &&
        listingKey(state.focus) === listingKey(listing.frame) &&
        frames.line[state.focus] === line;
    const row = make(
        'tr',
        { class: isFocus ? 'current' : '', title: heat && amountText(heat.total) },
        cell(heat?.own),
        cell(heat?.total.weight),
        make('td', 'figure muted', String(line)),
        make('td', 'code', facts.files[frames.file[listing.frame]].lines[line]),
    );
    if (!heat) return row;
    row.classList.add(heat.total.asleep * 2 > heat.total.weight ? 'cold' : 'hot');
    return styled(row, '--heat', Math.sqrt(share(heat.total.weight, listing.total) / 100));
}

/** @param {Listing} listing @param {number[]} lines */
function foldedRows(listing, lines) {
    const rows = () => lines.map((line) => sourceRow(listing, line));
    if (lines.length <= CONTEXT_LINES) return rows();
    const unfold = button('link place', () => fold.replaceWith(...rows()), `⋯ ${lines.length} lines`);
    const fold = make('tr', 'fold', make('td', { colspan: 3 }), make('td', {}, unfold));
    return [fold];
}

/** @param {Listing} listing */
function listingBody(listing) {
    const near = new Set();
    for (const line of listing.lines.keys())
        for (let offset = -CONTEXT_LINES; offset <= CONTEXT_LINES; offset++) near.add(line + offset);
    const body = make('tbody');
    /** @type {number[]} */
    let cold = [];
    lineNumbers(listing).forEach((line, index) => {
        if (index > 0 && !near.has(line)) {
            cold.push(line);
            return;
        }
        body.append(...foldedRows(listing, cold), sourceRow(listing, line));
        cold = [];
    });
    body.append(...foldedRows(listing, cold));
    return body;
}

/** @param {Listing} listing */
function listingCard(listing) {
    const file = facts.files[frames.file[listing.frame]];
    const heading = make(
        'header',
        {},
        make('h2', {}, functionLink(listing.frame)),
        make('span', { class: 'place', title: file.path }, file.name),
        file.status === 'missing' && make('span', 'badge', `source missing: ${file.path}`),
        staleBadge(file),
        make('span', 'muted', `total ${percentText(share(listing.total, selection().whole.weight))}`),
    );
    const table = make('table', 'source', tableHead(['Own', 'Total', 'Line'], ['']), listingBody(listing));
    return make(
        'section',
        { class: 'card', 'aria-label': frameName(listing.frame) },
        heading,
        make('div', 'scrolls', table),
    );
}

export function sourceTab() {
    if (!selection().whole.count) return emptyNote();
    const listings = rankedListings();
    if (listings.length === 0)
        return emptyNote(
            'No sampled function has line information. Build with -g, or install its debug files.',
        );
    const cards = make('div', 'cards');
    return make('div', {}, cards, paged(cards, listings, listingCard, 12));
}
