// The summary's rows: tallies grouped by the program's own line, as the terminal report groups them.
import { make, styled } from './dom.js';
import { amountText, counted, effectiveCount, margin, percentText, share } from './figures.js';
import { functionLink, placeLink, sourceLine } from './parts.js';
import {
    facts,
    frameModule,
    frameName,
    framePlace,
    frames,
    NONE,
    processTitle,
    programName,
    ROOT,
    RUNNING,
    stacks,
    tallies,
    threadName,
} from './profile.js';
import { selection } from './selection.js';

/** @typedef {{ members: number[], weight: number, count: number, squares: number }} Group Tallies, and their sum. */

/**
 * Heaviest first.
 * @param {number[]} members
 * @param {(tally: number) => number | string} keyOf
 */
export function groupTallies(members, keyOf) {
    const { weights, counts, squares } = selection();
    /** @type {Map<number | string, Group>} */
    const groups = new Map();
    for (const tally of members) {
        const key = keyOf(tally);
        let group = groups.get(key);
        if (!group) groups.set(key, (group = { members: [], weight: 0, count: 0, squares: 0 }));
        group.members.push(tally);
        group.weight += weights[tally];
        group.count += counts[tally];
        group.squares += squares[tally];
    }
    return [...groups.values()].sort((a, b) => b.weight - a.weight);
}

/** @param {number[]} members @returns {Group} */
export function wholeGroup(members) {
    return groupTallies(members, () => 0)[0];
}

/**
 * A row's share is of the time on CPU, or off it. Its links select the same, to lead to the same figure.
 * @param {Group} row
 * @returns {import('./parts.js').Filters}
 */
export function rowFilters(row) {
    const { cpu, weight } = selection().whole;
    if (cpu === 0 || cpu === weight) return {};
    return { states: tallies.state[row.members[0]] === RUNNING ? 'on' : 'off' };
}

/** @param {number} tally */
export function leadFrame(tally) {
    return stacks.frame[tallies.lead[tally]];
}

/** The frame that the program's own line called, if the thread was further in. @param {number} tally */
export function calleeFrame(tally) {
    let callee = NONE;
    for (let stack = tallies.stack[tally]; stack !== tallies.lead[tally]; stack = stacks.parent[stack])
        callee = stacks.frame[stack];
    return callee;
}

/** The innermost frame, if the thread was further in than that callee. @param {number} tally */
export function leafFrame(tally) {
    const leaf = stacks.frame[tallies.stack[tally]];
    const callee = calleeFrame(tally);
    return callee === NONE || frames.name[leaf] === frames.name[callee] ? NONE : leaf;
}

/** Skips recursive calls, to name the caller that started the recursion. @param {number} tally */
export function callerFrame(tally) {
    let stack = tallies.lead[tally];
    while (stack !== ROOT && frames.name[stacks.frame[stack]] === frames.name[leadFrame(tally)])
        stack = stacks.parent[stack];
    return stack !== ROOT && frameModule(stacks.frame[stack]) ? stacks.frame[stack] : NONE;
}

/**
 * "62% of it ", or nothing if the part is nearly all of the row.
 * @param {Group} part
 * @param {Group} row
 */
export function partText(part, row) {
    const percent = share(part.weight, row.weight);
    return percent < 90 && `${Math.max(Math.round(percent), 1)}% of it `;
}

/**
 * "from parse (http.c:212)": the most frequent such frame in the row.
 * @param {Group} row
 * @param {string} word
 * @param {(tally: number) => number} frameOf
 * @param {'line' | 'function'} grain
 * @param {{ least?: number, filters?: import('./parts.js').Filters }} options
 *     `least` is the share of the row below which it is not worth naming.
 */
export function neighbour(row, word, frameOf, grain, { least = 0, filters = rowFilters(row) } = {}) {
    const [most] = groupTallies(
        row.members.filter((tally) => frameOf(tally) !== NONE),
        (tally) => (grain === 'line' ? frameOf(tally) : frames.name[frameOf(tally)]),
    );
    if (!most || share(most.weight, row.weight) < least) return null;
    const frame = frameOf(most.members[0]);
    const place = grain === 'line' ? framePlace(frame) : frameModule(frame)?.name;
    return make(
        'span',
        {},
        partText(most, row),
        `${word} `,
        functionLink(frame, frameName(frame), filters),
        ` (${place?.replace(/^\[(.*)\]$/, '$1')})`,
    );
}

/** Where there are several processes, the program or the title that has most of the row. @param {Group} row */
function processRemark(row) {
    const nameOf = (/** @type {number} */ tally) => programName(tallies.thread[tally]);
    const titleOf = (/** @type {number} */ tally) => processTitle(tallies.thread[tally]) ?? nameOf(tally);
    const [[named], [titled]] = [groupTallies(row.members, nameOf), groupTallies(row.members, titleOf)];
    // A row of waits names its only thread, by that title.
    const [first] = row.members;
    const isNamed =
        tallies.state[first] !== RUNNING &&
        row.members.every((tally) => tallies.thread[tally] === tallies.thread[first]);
    if (isNamed && threadName(tallies.thread[first]) === processTitle(tallies.thread[first])) return null;
    const [most, textOf] = share(titled.weight, row.weight) > 50 ? [titled, titleOf] : [named, nameOf];
    return (
        facts.processes.length > 1 &&
        make('span', {}, partText(most, row), `process ${textOf(most.members[0])}`)
    );
}

/** @param {number} frame @param {import('./parts.js').Filters} filters */
export function lineHeading(frame, filters = {}) {
    return make(
        'div',
        'line-heading',
        functionLink(frame, frameName(frame), filters),
        placeLink(frame, framePlace(frame), filters),
        sourceLine(frame),
    );
}

/**
 * @param {Group} row
 * @param {Group} whole
 * @param {(tally: number) => number} frameOf The frame that the row leads with.
 * @param {import('./dom.js').Content[]} remarks
 */
export function lineRow(row, whole, frameOf, ...remarks) {
    const [place, ...otherPlaces] = groupTallies(row.members, frameOf);
    const percent = share(row.weight, whole.weight);
    const error = `±${margin(percent, effectiveCount(whole.count, whole.weight, whole.squares)).toFixed(1)}`;
    const figure = make(
        'div',
        { class: 'line-share', title: amountText(row) },
        make('strong', {}, facts.run.single ? String(row.count) : percentText(percent)),
        make('small', {}, facts.run.single ? ` of ${whole.count}` : ` ${error}`),
        styled(make('div', 'bar'), '--share', percent / 100),
    );
    const heading = lineHeading(frameOf(place.members[0]), rowFilters(row));
    if (otherPlaces.length)
        heading.append(make('span', 'muted', `and ${counted(otherPlaces.length, 'other line')}`));
    return make(
        'li',
        {},
        figure,
        make('div', 'line-body', heading, make('div', 'remarks', ...remarks, processRemark(row))),
    );
}
