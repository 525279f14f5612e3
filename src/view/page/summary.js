// The Summary tab: deadlocks, hot lines, waits and notes.
import { aboutCard } from './about.js';
import { card, emptyNote, make, paged, tableHead } from './dom.js';
import { amountText, counted, percentText, shareChange, threadText } from './figures.js';
import {
    calleeFrame,
    callerFrame,
    groupTallies,
    leadFrame,
    leafFrame,
    lineHeading,
    lineRow,
    neighbour,
    partText,
    wholeGroup,
} from './line_rows.js';
import { changeCell, functionLink } from './parts.js';
import { deadlocks, facts, frameName, frames, RUNNING, stacks, tallies } from './profile.js';
import { selection, sumByKey } from './selection.js';
import { admitsThread, state } from './state.js';

/** @param {import('./line_rows.js').Group} row */
function unsampledCauses(row) {
    const unsampled = row.members.filter((tally) => tallies.isUnsampled[tally]);
    return groupTallies(unsampled, (tally) => tallies.ending[tally]).map((cause) =>
        make('span', {}, partText(cause, row), facts.texts[tallies.ending[cause.members[0]]]),
    );
}

/** @param {number[]} running */
function hotLinesCard(running) {
    const { event } = facts.run;
    if (running.length === 0)
        return card(
            'Hot lines',
            event === null ? 'No snapshot found a thread on a CPU.' : `No sample of ${event}.`,
        );
    const whole = wholeGroup(running);
    const list = make('ol', 'lines hot');
    const more = paged(
        list,
        groupTallies(running, leadFrame),
        (row) =>
            lineRow(
                row,
                whole,
                neighbour(row, 'in', calleeFrame, 'function', 10),
                neighbour(row, 'down in', leafFrame, 'function', 50),
                neighbour(row, 'from', callerFrame, 'line'),
                ...unsampledCauses(row),
            ),
        8,
    );
    return card('Hot lines', `on CPU: ${amountText(whole)}`, list, more);
}

/** @param {number[]} waiting */
function waitingCard(waiting) {
    if (waiting.length === 0) return null;
    const whole = wholeGroup(waiting);
    const list = make('ol', 'lines cold');
    const rows = groupTallies(waiting, (tally) => tallies.waitRow[tally]);
    const more = paged(
        list,
        rows,
        (row) => {
            const threads = [...new Set(row.members.map((tally) => tallies.thread[tally]))];
            const who = threads.length === 1 ? threadText(threads[0]) : counted(threads.length, 'thread');
            const [wording] = groupTallies(row.members, (tally) => tallies.wait[tally]);
            const what = facts.texts[tallies.wait[wording.members[0]]];
            return lineRow(
                row,
                whole,
                make('span', {}, `${who}, `, partText(wording, row), `waiting ${what}`),
                neighbour(row, 'its owner in', (tally) => tallies.owner[tally], 'line'),
            );
        },
        5,
    );
    return card('Waiting', `off CPU: ${amountText(whole)}`, list, more);
}

/** @param {number[]} cycle */
function deadlockCard(cycle) {
    const rows = cycle.map((tally) => {
        const what = `${threadText(tallies.thread[tally])} is waiting ${facts.texts[tallies.wait[tally]]}`;
        return make('li', {}, make('div', 'line-body', make('div', {}, what), lineHeading(leadFrame(tally))));
    });
    const section = card(
        'Deadlock',
        `${counted(cycle.length, 'thread')} in a cycle`,
        make('ol', 'lines', ...rows),
    );
    section.classList.add('alarm');
    return section;
}

/** Unlike the flame graph, this includes functions that only the baseline has. */
function changesCard() {
    const { whole } = selection();
    const rows = [...sumByKey((stack) => frames.name[stacks.frame[stack]]).values()]
        .map((sum) => ({ sum, moved: shareChange(sum.self, selection()) }))
        .filter(({ moved }) => moved.isReal)
        .sort((a, b) => Math.abs(b.moved.points) - Math.abs(a.moved.points));
    const remark = `each function’s own share, against the baseline’s ${counted(whole.baseCount, 'snapshot')}`;
    if (rows.length === 0)
        return card('Changes', remark, emptyNote('No change is larger than the sampling error.'));
    const body = make('tbody');
    const more = paged(
        body,
        rows,
        ({ sum, moved }) =>
            make(
                'tr',
                {},
                changeCell(sum.self),
                make('td', 'figure', percentText(moved.before)),
                make('td', 'figure', percentText(moved.after)),
                make(
                    'td',
                    'wide',
                    sum.total.count ? functionLink(sum.frame) : make('span', 'name', frameName(sum.frame)),
                ),
            ),
        8,
    );
    return card(
        'Changes',
        remark,
        make('table', {}, tableHead(['Change', 'Before', 'Now'], ['Function']), body),
        more,
    );
}

export function summaryTab() {
    const { counts } = selection();
    /** @type {number[]} */
    const selected = [];
    for (let tally = 0; tally < tallies.length; tally++) if (counts[tally]) selected.push(tally);
    /** @type {number[][]} */
    const allCycles = [];
    deadlocks.tally.forEach((tally, row) => (allCycles[deadlocks.cycle[row]] ??= []).push(tally));
    const cycles = allCycles.filter((cycle) => cycle.some((tally) => admitsThread(tallies.thread[tally])));
    return make(
        'div',
        'cards',
        ...cycles.map(deadlockCard),
        state.states !== 'off' && hotLinesCard(selected.filter((tally) => tallies.state[tally] === RUNNING)),
        facts.options.diff && changesCard(),
        waitingCard(selected.filter((tally) => tallies.state[tally] !== RUNNING)),
        aboutCard(selected.filter((tally) => !tallies.isUnsampled[tally])),
    );
}
