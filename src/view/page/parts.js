// Pieces that several tabs show.
import { button, choice, make, styled } from './dom.js';
import { amountText, percentText, pointsText, share, shareChange } from './figures.js';
import { facts, frameFile, frameName, framePlace, frames } from './profile.js';
import { selection } from './selection.js';
import { change, state } from './state.js';

/** @typedef {Partial<import('./state.js').State>} Filters Those that a link sets, so that its figure stays the same. */

/** A link to the function's callers and callees. @param {number} frame @param {Filters} filters */
export function functionLink(frame, text = frameName(frame), filters = {}) {
    return button(
        { class: 'link name', title: text },
        () => change({ ...filters, tab: 'functions', focus: frame }),
        text,
    );
}

/** A link to the line in its source. @param {number} frame @param {Filters} filters */
export function placeLink(frame, text = framePlace(frame), filters = {}) {
    if (!facts.options.source || !frameFile(frame)) return make('span', 'place', text);
    return button('link place', () => change({ ...filters, tab: 'source', focus: frame }), text);
}

/**
 * The file of a row's function. One that only the baseline has is not in the source.
 * @param {{ frame: number, home: string, total: import('./selection.js').Amount }} row
 */
export function homeLink({ frame, home, total }) {
    return total.count ? placeLink(frame, home) : make('span', 'place', home);
}

/** The text of the frame's line, or why there is none. @param {number} frame */
export function sourceLine(frame) {
    const file = frameFile(frame);
    if (!facts.options.source || !file) return null;
    if (file.status === 'missing')
        return make('span', { class: 'badge', title: file.path }, 'source missing');
    return make(
        'span',
        'source-line',
        make('code', {}, file.lines[frames.line[frame]]?.trim()),
        staleBadge(file),
    );
}

/** @param {import('./profile.js').SourceFile} file */
export function staleBadge(file) {
    const title = 'The file changed after the binary was built, so its lines may have moved.';
    return (
        file.status === 'newer' && make('span', { class: 'badge warning', title }, 'newer than the binary')
    );
}

/** A share of the selection, over a bar. @param {number} weight */
export function shareCell(weight) {
    const percent = share(weight, selection().whole.weight);
    return styled(make('td', 'figure share', weight ? percentText(percent) : ''), '--share', percent / 100);
}

/** @param {import('./selection.js').Amount} amount */
export function totalCell(amount) {
    const cell = shareCell(amount.weight);
    cell.title = amountText(amount);
    return cell;
}

export const CHANGE_HEADING = facts.options.diff ? ['Before', 'Change'] : [];

/** Blank unless the change is beyond chance. @param {import('./selection.js').Amount} amount */
export function changeCell(amount) {
    const { points, isReal } = shareChange(amount, selection());
    return make('td', `figure ${points > 0 ? 'grew' : 'shrank'}`, isReal && pointsText(points));
}

/** The cells under CHANGE_HEADING. @param {import('./selection.js').Amount} amount */
export function baselineCells(amount) {
    if (!facts.options.diff) return [];
    const { before } = shareChange(amount, selection());
    return [make('td', 'figure muted spare', before > 0 && percentText(before)), changeCell(amount)];
}

/** @param {(lines: boolean) => void} choose */
export function framesChoice(choose) {
    return choice(
        'Frames',
        [
            [false, 'Functions'],
            [true, 'Lines'],
        ],
        state.lines,
        choose,
    );
}
