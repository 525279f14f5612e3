// The summary's card for each deadlock that held in the selection.
import { card, make } from './dom.js';
import { counted, durationText, threadText } from './figures.js';
import { leadFrame, lineHeading } from './line_rows.js';
import { deadlocks, facts, tallies } from './profile.js';
import { lastWaitTimes } from './sample_index.js';
import { admitsThread, state } from './state.js';

/** The first and the last time at which all of its threads were seen in their waits. @param {number[]} cycle */
function deadlockTimes(cycle) {
    const waits = cycle.map(lastWaitTimes);
    const first = Math.max(...waits.map((wait) => wait.first));
    return { first, last: Math.max(first, Math.min(...waits.map((wait) => wait.last))) };
}

/** @param {number[]} cycle */
function admitsDeadlock(cycle) {
    if (!cycle.some((tally) => admitsThread(tallies.thread[tally]))) return false;
    const { first, last } = deadlockTimes(cycle);
    return !state.range || (first < state.range[1] && last >= state.range[0]);
}

/** @param {number[]} cycle @param {string[]} outsiders */
function deadlockCard(cycle, outsiders) {
    const rows = cycle.map((tally) => {
        const what = `${threadText(tallies.thread[tally])} is waiting ${facts.texts[tallies.wait[tally]]}`;
        return make(
            'li',
            {},
            make(
                'div',
                'line-body',
                make('div', {}, what),
                lineHeading(leadFrame(tally), state.states === 'on' ? { states: 'off' } : {}),
            ),
        );
    });
    rows.push(...outsiders.map((text) => make('li', {}, make('div', 'line-body', text))));
    const { first } = deadlockTimes(cycle);
    const since = !facts.run.single && first > 0 ? `, first seen at ${durationText(first)}` : '';
    const section = card(
        'Deadlock',
        `${counted(rows.length, 'thread')} in a cycle${since}`,
        make('ol', 'lines', ...rows),
    );
    section.classList.add('alarm');
    return section;
}

export function deadlockCards() {
    /** @type {number[][]} */
    const cycles = facts.outsiders.map(() => []);
    deadlocks.tally.forEach((tally, row) => cycles[deadlocks.cycle[row]].push(tally));
    return cycles.map((cycle, index) => admitsDeadlock(cycle) && deadlockCard(cycle, facts.outsiders[index]));
}
