// The Summary tab: deadlocks, hot lines, waits and notes.
import { aboutCard } from './about.js';
import { changesCard } from './changes.js';
import { deadlockCards } from './deadlock_cards.js';
import { button, card, make, paged, styled } from './dom.js';
import { amountText, counted, percentText, share, threadText } from './figures.js';
import {
    calleeFrame,
    callerFrame,
    groupTallies,
    leadFrame,
    leafFrame,
    lineRow,
    neighbour,
    partText,
    wholeGroup,
} from './line_rows.js';
import { facts, NONE, programName, programs, RUNNING, tallies, waitRows } from './profile.js';
import { selection } from './selection.js';
import { pickProgram, state } from './state.js';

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
                leadFrame,
                neighbour(row, 'in', calleeFrame, 'function', { least: 10 }),
                neighbour(row, 'down in', leafFrame, 'function', { least: 50 }),
                neighbour(row, 'from', callerFrame, 'line'),
                ...unsampledCauses(row),
            ),
        8,
    );
    return card('Hot lines', `100% is ${amountText(whole)}, on CPU`, list, more);
}

/** @param {number[]} running */
function programsCard(running) {
    if (programs.length < 2 || state.program !== null || running.length === 0) return null;
    const whole = wholeGroup(running);
    const body = make('tbody');
    const more = paged(
        body,
        groupTallies(running, (tally) => programName(tallies.thread[tally])),
        (row) => {
            const name = programName(tallies.thread[row.members[0]]);
            const threads = row.members.map((tally) => facts.threads[tallies.thread[tally]]);
            const processes = new Set(threads.flatMap(({ tid, process }) => (tid === null ? [] : process)));
            const percent = share(row.weight, whole.weight);
            const link = button(
                { class: 'link name', title: 'Show only this program' },
                () => pickProgram(name),
                name,
            );
            const detail = `${processes.size ? `${counted(processes.size, 'process', 'processes')}, ` : ''}${amountText(row)}`;
            return make(
                'tr',
                {},
                styled(make('td', 'figure share', percentText(percent)), '--share', percent / 100),
                make('td', 'wide', make('div', 'named', link, make('span', 'place', detail))),
            );
        },
        5,
    );
    return card('Programs', `100% is ${amountText(whole)}, on CPU`, make('table', {}, body), more);
}

/** @param {number[]} waiting */
function waitingCard(waiting) {
    if (waiting.length === 0) return null;
    const whole = wholeGroup(waiting);
    const list = make('ol', 'lines cold');
    const numberOf = (/** @type {import('./line_rows.js').Group} */ row) => tallies.waitRow[row.members[0]];
    // The unusual ones come first, in the report's order. The sort is stable, so the others stay by weight.
    const rankOf = (/** @type {number} */ number) => (waitRows.isUnusual[number] ? number : waitRows.length);
    const rows = groupTallies(waiting, (tally) => tallies.waitRow[tally]).sort(
        (a, b) => rankOf(numberOf(a)) - rankOf(numberOf(b)),
    );
    const more = paged(
        list,
        rows,
        (row) => {
            const threads = [...new Set(row.members.map((tally) => tallies.thread[tally]))];
            const who = threads.length === 1 ? threadText(threads[0]) : counted(threads.length, 'thread');
            // The other ends follow a semicolon, and are known for only some of the snapshots of a wait.
            const textOf = (/** @type {number} */ tally) => facts.texts[tallies.wait[tally]];
            const [wording] = groupTallies(row.members, (tally) => textOf(tally).split(';')[0]);
            const texts = groupTallies(wording.members, textOf).map(({ members }) => textOf(members[0]));
            const what = texts.find((text) => text.includes(';')) ?? texts[0];
            const [caller, callers] = [waitRows.caller[numberOf(row)], waitRows.callers[numberOf(row)]];
            return lineRow(
                row,
                whole,
                caller === NONE ? leadFrame : () => caller,
                make('span', {}, `${who}, `, partText(wording, row), `waiting ${what}`),
                callers !== NONE && make('span', {}, facts.texts[callers]),
                neighbour(row, 'its owner in', (tally) => tallies.owner[tally], 'line', { filters: {} }),
            );
        },
        8,
    );
    return card('Waiting', `100% is ${amountText(whole)}, off CPU`, list, more);
}

export function summaryTab() {
    const { counts } = selection();
    /** @type {number[]} */
    const selected = [];
    for (let tally = 0; tally < tallies.length; tally++) if (counts[tally]) selected.push(tally);
    const running = selected.filter((tally) => tallies.state[tally] === RUNNING);
    return make(
        'div',
        'cards',
        ...deadlockCards(),
        programsCard(running),
        state.states !== 'off' && hotLinesCard(running),
        facts.options.diff && changesCard(),
        waitingCard(selected.filter((tally) => tallies.state[tally] !== RUNNING)),
        aboutCard(selected.filter((tally) => !tallies.isUnsampled[tally])),
    );
}
