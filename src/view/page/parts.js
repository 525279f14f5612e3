// Pieces that several tabs show.
import { button, make, styled } from './dom.js';
import { amountText, percentText, pointsText, share, shareChange } from './figures.js';
import { facts, frameFile, frameName, framePlace, frames } from './profile.js';
import { selection } from './selection.js';
import { change } from './state.js';

/** A link to the function's callers and callees. @param {number} frame */
export function functionLink(frame, text = frameName(frame)) {
    return button(
        { class: 'link name', title: text },
        () => change({ tab: 'functions', focus: frame }),
        text,
    );
}

/** A link to the line in its source. @param {number} frame */
export function placeLink(frame, text = framePlace(frame)) {
    if (!facts.options.source || !frameFile(frame)) return make('span', 'place', text);
    return button('link place', () => change({ tab: 'source', focus: frame }), text);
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

export const CHANGE_HEADING = facts.options.diff ? ['Change'] : [];

/** Only with a baseline, and blank unless the change is beyond chance. @param {import('./selection.js').Amount} amount */
export function changeCell(amount) {
    if (!facts.options.diff) return null;
    const { points, isReal } = shareChange(amount, selection());
    return make('td', `figure ${points > 0 ? 'grew' : 'shrank'}`, isReal && pointsText(points));
}

/**
 * Plain text matches anywhere, in any case; `/text/` is a regular expression.
 * @param {string} query
 * @returns {(text: string) => boolean}
 */
export function matcher(query) {
    try {
        const pattern = /^\/.+\/$/.test(query) && new RegExp(query.slice(1, -1));
        if (pattern) return (text) => pattern.test(text);
    } catch {
        // An unfinished regular expression matches as plain text.
    }
    return (text) => text.toLowerCase().includes(query.toLowerCase());
}
