// A row of the timeline with a mark for each stall and spike. A click selects its time and its thread.
import { button, byId, make, styled } from './dom.js';
import { facts } from './profile.js';
import { rangeInRun } from './sample_index.js';
import { change } from './state.js';

/** @param {(typeof facts.stalls)[number]} stall */
function stallMark({ kind, thread, start, length, text }) {
    const select = () =>
        change({
            range: rangeInRun(start, start + length),
            threads: new Set(kind === 'stall' && thread !== null ? [thread] : []),
            program: null,
            states: 'all',
        });
    return button({ class: `stall-mark ${kind}`, title: text, 'aria-label': text }, select);
}

/** @param {(time: number) => number} fractionOf Where a time lies in the span that is shown. */
export function placeStallMarks(fractionOf) {
    [...byId('stall-marks').children].forEach((mark, index) => {
        const { start, length } = facts.stalls[index];
        const [from, to] = [fractionOf(start), fractionOf(start + length)];
        if (!(mark instanceof HTMLElement)) return;
        mark.hidden = from === to;
        styled(styled(mark, '--from', from), '--to', to);
    });
}

export function startStallMarks() {
    byId('stall-row').hidden = facts.stalls.length === 0;
    byId('stall-marks').append(...facts.stalls.map(stallMark));
    const { trigger, triggeredAt } = facts.run;
    const text = `Captured at ${(triggeredAt / 1e9).toFixed(2)} s by ${trigger}`;
    if (trigger) byId('facts').before(make('p', 'trigger', text));
}
