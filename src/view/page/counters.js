// The table of threads: CPU and counters, as `--threads` has them.
import { button, card, emptyNote, fill, make, paged } from './dom.js';
import { durationText, numberText } from './figures.js';
import { facts, threadName } from './profile.js';
import { admitsThread, pickThread, state } from './state.js';

/** @typedef {{ value: number, coverage: number, partial: boolean }} EventCount */
/** @typedef {{ counts: Record<string, EventCount | null> } & Record<string, unknown>} Counters */
/**
 * An entry of thread_table_json.
 * @typedef {Counters & { tid: number, name: string, hottest_line: string | null, verdict: string | null }} ThreadCounters
 */
/** @typedef {{ name: string, unit: string | null, user_only: boolean, unavailable: string | null, gap: string | null }} CounterEvent */
/** @typedef {{ heading: string, value: (row: Counters) => number | null, text: (row: Counters) => string }} Column */

/** @type {[key: string, heading: string, decimals: number][]} */
const FIGURES = [
    ['cpu_percent', 'CPU %', 1],
    ['user_percent', 'User %', 1],
    ['system_percent', 'System %', 1],
    ['queued_percent', 'Queued %', 1],
    ['throttled_percent', 'Throttled %', 1],
    ['ipc', 'IPC', 2],
    ['cache_miss_percent', 'Cache miss %', 1],
    ['branch_miss_percent', 'Branch miss %', 1],
    ['faults_per_second', 'Faults/s', 0],
    ['switches_per_second', 'Switches/s', 0],
];

/** @param {[string, string, number]} figure @returns {Column} */
function figureColumn([key, heading, decimals]) {
    const value = (/** @type {Counters} */ row) => /** @type {number | null} */ (row[key] ?? null);
    const format = new Intl.NumberFormat('en', {
        minimumFractionDigits: decimals,
        maximumFractionDigits: decimals,
    });
    return { heading, value, text: (row) => format.format(value(row) ?? 0) };
}

/** @param {CounterEvent} event @returns {Column} */
function eventColumn(event) {
    return {
        heading: event.user_only ? `${event.name} (user only)` : event.name,
        value: (row) => row.counts[event.name]?.value ?? null,
        text(row) {
            const { value = 0, coverage = 1, partial = false } = row.counts[event.name] ?? {};
            const scaled = coverage < 0.995 ? ` (counted ${Math.round(100 * coverage)}% of the time)` : '';
            return `${partial ? '≥ ' : ''}${event.unit === 'ns' ? durationText(value) : numberText(value)}${scaled}`;
        },
    };
}

/** @param {Column[]} columns @param {Counters} row */
function counterCells(columns, row) {
    return columns.map((column) =>
        column.value(row) === null
            ? make('td', 'figure muted', 'n/a')
            : make('td', 'figure', column.text(row)),
    );
}

/** A thread that execs has two entries with one tid. @param {{ tid: number | null, name: string }} thread */
function threadKey({ tid, name }) {
    return `${tid} ${name}`;
}

let orderHeading = '';

/** @param {HTMLElement} holder @param {Column[]} columns @param {Map<string, number>} threadsById */
function showCounters(holder, columns, threadsById) {
    const threadOf = (/** @type {ThreadCounters} */ row) => threadsById.get(threadKey(row)) ?? 0;
    const rows = facts.counters.filter((row) => admitsThread(threadOf(row)));
    const order = columns.find(({ heading }) => heading === orderHeading);
    if (order) rows.sort((a, b) => (order.value(b) ?? -1) - (order.value(a) ?? -1));

    const headings = columns.map((column) => {
        const sort = () => {
            orderHeading = column.heading;
            showCounters(holder, columns, threadsById);
            /** @type {HTMLElement} */ (holder.querySelector('[aria-sort] button')).focus();
        };
        return make(
            'th',
            { class: 'figure', 'aria-sort': column === order ? 'descending' : undefined },
            button('link', sort, column.heading),
        );
    });
    const body = make('tbody');
    if (rows.length > 1 && state.threads.size === 0 && state.program === null)
        body.append(
            make(
                'tr',
                'sum',
                make('td'),
                make('td', {}, 'All threads'),
                ...counterCells(columns, facts.total),
                make('td', { colspan: 2 }),
            ),
        );
    const more = paged(
        body,
        rows,
        (row) =>
            make(
                'tr',
                {},
                make('td', 'figure muted', String(row.tid)),
                make(
                    'td',
                    {},
                    button('link', (event) => pickThread(threadOf(row), event), threadName(threadOf(row))),
                ),
                ...counterCells(columns, row),
                make('td', 'code', row.hottest_line),
                make('td', 'muted', row.verdict),
            ),
        100,
    );
    const head = make(
        'tr',
        {},
        make('th', 'figure', 'TID'),
        make('th', {}, 'Thread'),
        ...headings,
        make('th', {}, 'Hottest line'),
        make('th', {}, 'Verdict'),
    );
    fill(holder, make('div', 'scrolls', make('table', 'counters', make('thead', {}, head), body)), more);
}

/** One line for each reason why events have no count. */
function absenceNotes() {
    /** @type {Map<string, string[]>} */
    const namesByReason = new Map();
    for (const { name, unavailable, gap } of facts.events) {
        const reason = unavailable ?? gap;
        if (reason) namesByReason.set(reason, [...(namesByReason.get(reason) ?? []), name]);
    }
    return [...namesByReason].map(([reason, names]) =>
        make('p', 'muted footnote', `${names.join(', ')} n/a: ${reason}`),
    );
}

export function countersTab() {
    if (facts.counters.length === 0) return emptyNote('No threads were seen.');
    if (facts.counters.every((row) => row.cpu_percent === null) && facts.events.length === 0)
        return emptyNote('CPU and counters n/a: they are measured only while a process is sampled.');
    const columns = [
        ...FIGURES.map(figureColumn).filter((column) =>
            facts.counters.some((row) =>
                column.heading === 'Throttled %' ? column.value(row) : column.value(row) !== null,
            ),
        ),
        ...facts.events.filter((event) => !event.unavailable).map(eventColumn),
    ];
    const holder = make('div');
    showCounters(holder, columns, new Map(facts.threads.map((entry, thread) => [threadKey(entry), thread])));
    const remark =
        state.range || state.states !== 'all'
            ? 'for the whole run: counters are not kept by time or state'
            : null;
    return card('Counters', remark, holder, ...absenceNotes());
}
