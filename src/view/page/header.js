// The top of the page: what was profiled, the theme, and the filters in force.
import { button, byId, choice, fill, make } from './dom.js';
import { amountText, counted, countText, durationText, numberText, threadText } from './figures.js';
import { facts, hasWaiting, programs, wholeRun } from './profile.js';
import { selection } from './selection.js';
import { change, onChange, pickProgram, state } from './state.js';

function showTitle() {
    const { processes, threads, run } = facts;
    const names = [...new Set(processes.map(({ name }) => name))];
    const title =
        names.length > 3 ? `${names.slice(0, 2).join(', ')} and ${names.length - 2} more` : names.join(', ');
    document.title = `${title || 'Empty profile'} – hstack`;
    fill(byId('title'), title || 'Empty profile');

    const cpu = facts.total.cpu_percent;
    const all = wholeRun.counts.reduce((sum, count) => sum + count, 0);
    const snapshots = all && run.event === null && run.ticks ? run.ticks : all;
    const isTimed = !run.single && run.duration > 0;
    fill(
        byId('facts'),
        ...[
            processes.length === 1
                ? `pid ${processes[0].pid}`
                : counted(processes.length, 'process', 'processes'),
            counted(threads.filter(({ tid }) => tid !== null).length, 'thread'),
            run.single
                ? 'one snapshot'
                : countText(snapshots) + (isTimed ? ` in ${durationText(run.duration)}` : ''),
            !run.single && snapshots < all && `${numberText(all)} over all threads`,
            run.event !== null && `on ${run.event}`,
            typeof cpu === 'number' && `${Math.round(cpu)}% CPU`,
            run.memory,
            run.host !== null && `on ${run.host}`,
            run.startedAt > 0 &&
                `${new Date(run.startedAt / 1e6).toISOString().slice(0, 16).replace('T', ' ')} UTC`,
            facts.options.diff && 'against a baseline',
        ].map((text) => text && make('span', {}, text)),
    );
    fill(byId('version'), `hstack ${facts.version}`);
}

/** @param {string} text @param {Partial<import('./state.js').State>} cleared */
function filterChip(text, cleared) {
    return button({ class: 'chip', title: 'Remove this filter' }, () => change(cleared), text);
}

/** What the tab's shares are of. The summary's cards and the counters say that themselves. */
function wholeText() {
    const { whole } = selection();
    if (state.tab === 'summary' || state.tab === 'counters' || !whole.count)
        return (state.range || state.threads.size > 0) && countText(whole.count);
    const states = { all: 'on CPU or waiting', on: 'on CPU', off: 'off CPU' }[state.states];
    return `100% is ${amountText(whole)}${hasWaiting() ? `, ${states}` : ''}`;
}

function showFilters() {
    const { threads, range } = state;
    const whole = wholeText();
    const threadsText = threads.size === 1 ? threadText([...threads][0]) : counted(threads.size, 'thread');
    fill(
        byId('filters'),
        threads.size > 0 && filterChip(threadsText, { threads: new Set() }),
        range &&
            filterChip(`${durationText(range[1] - range[0])} from ${durationText(range[0])}`, {
                range: null,
            }),
        whole && make('span', 'muted', whole),
    );
}

function startStateChoice() {
    if (!hasWaiting() && state.states === 'all') return;
    /** @type {[typeof state.states, string][]} */
    const choices = [
        ['all', 'All'],
        ['on', 'On CPU'],
        ['off', 'Waiting'],
    ];
    const group = choice('Thread state', choices, state.states, (states) => change({ states }));
    fill(byId('states'), group);
    onChange(() =>
        choices.forEach(([states], index) =>
            group.children[index].setAttribute('aria-pressed', String(states === state.states)),
        ),
    );
}

function startProgramChoice() {
    const menu = /** @type {HTMLSelectElement} */ (byId('programs'));
    menu.hidden = programs.length < 2;
    fill(menu, ...['All programs', ...programs].map((name) => make('option', {}, name)));
    menu.addEventListener('change', () => pickProgram(programs[menu.selectedIndex - 1] ?? null));
    onChange(() => (menu.selectedIndex = state.program === null ? 0 : 1 + programs.indexOf(state.program)));
}

const systemIsDark = matchMedia('(prefers-color-scheme: dark)');

/** @param {boolean} isDark */
function setTheme(isDark) {
    document.documentElement.dataset.theme = isDark ? 'dark' : 'light';
    dispatchEvent(new Event('themechange'));
}

export function switchTheme() {
    setTheme(document.documentElement.dataset.theme !== 'dark');
}

export function startHeader() {
    setTheme(systemIsDark.matches);
    systemIsDark.addEventListener('change', () => setTheme(systemIsDark.matches));
    byId('theme').addEventListener('click', switchTheme);

    showTitle();
    startStateChoice();
    startProgramChoice();
    onChange(showFilters);
}
