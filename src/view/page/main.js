// Starts the page: its tabs, and the keys that work everywhere.
import { countersTab } from './counters.js';
import { arrowKeys, button, byId, fill } from './dom.js';
import { flameTab } from './flame.js';
import { functionsTab } from './functions.js';
import { startHeader, switchTheme } from './header.js';
import { facts } from './profile.js';
import { sourceTab } from './source.js';
import { change, onChange, state } from './state.js';
import { summaryTab } from './summary.js';
import { drawTracks, startTimeline } from './timeline.js';
import { treeTab } from './tree_table.js';

/** @type {{ id: string, title: string, render: (signal: AbortSignal) => HTMLElement }[]} */
const TABS = [
    { id: 'summary', title: 'Summary', render: summaryTab },
    { id: 'flame', title: 'Flame graph', render: flameTab },
    { id: 'top-down', title: 'Top down', render: () => treeTab(false) },
    { id: 'bottom-up', title: 'Bottom up', render: () => treeTab(true) },
    { id: 'functions', title: 'Callers and callees', render: functionsTab },
    { id: 'source', title: 'Source', render: sourceTab },
    { id: 'counters', title: 'Counters', render: countersTab },
].filter(({ id }) => id !== 'source' || facts.options.source);

let shownTab = new AbortController();

function tabInAddress() {
    return (TABS.find(({ id }) => `#${id}` === location.hash) ?? TABS[0]).id;
}

/** @param {Partial<import('./state.js').State>} changes */
function showTab(changes) {
    const panel = byId('panel');
    const hadFocus = panel.contains(document.activeElement);
    shownTab.abort();
    shownTab = new AbortController();
    TABS.forEach(({ id, title, render }, index) => {
        byId('tabs').children[index].setAttribute('aria-selected', String(id === state.tab));
        if (id !== state.tab) return;
        panel.setAttribute('aria-label', title);
        fill(panel, render(shownTab.signal));
    });
    if (tabInAddress() !== state.tab) location.hash = state.tab;
    if (hadFocus) panel.focus({ preventScroll: true });
    if (changes.focus !== undefined)
        (panel.querySelector('.source .current') ?? byId('tabs')).scrollIntoView({ block: 'nearest' });
}

function focusPanel() {
    const first = byId('panel').querySelector('[tabindex="0"]');
    (first instanceof HTMLElement ? first : byId('panel')).focus({ preventScroll: true });
}

/** @param {KeyboardEvent} event */
function pressAnywhere(event) {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const help = /** @type {HTMLDialogElement} */ (byId('help'));
    if (event.target instanceof HTMLInputElement) {
        if (event.target.type === 'search' && event.key === 'Enter') focusPanel();
        return;
    }
    if (help.open) return;
    const tab = TABS[Number(event.key) - 1];
    if (tab) {
        change({ tab: tab.id });
        focusPanel();
    } else if (event.key === '/') {
        if (!byId('panel').querySelector('input')) change({ tab: 'flame' });
        byId('panel').querySelector('input')?.select();
    } else if (event.key === 'Escape') change({ threads: new Set(), range: null });
    else if (event.key === 't') switchTheme();
    else if (event.key === '?') help.showModal();
    else return;
    event.preventDefault();
}

byId('unready').hidden = true;
byId('page').hidden = false;
fill(
    byId('tabs'),
    ...TABS.map(({ id, title }) => button({ role: 'tab', tabindex: -1 }, () => change({ tab: id }), title)),
);
arrowKeys(byId('tabs'), 'button', ['ArrowLeft', 'ArrowRight']);
byId('keys').addEventListener('click', () => /** @type {HTMLDialogElement} */ (byId('help')).showModal());
addEventListener('keydown', pressAnywhere);
addEventListener('hashchange', () => tabInAddress() !== state.tab && change({ tab: tabInAddress() }));
addEventListener('themechange', drawTracks);
startHeader();
startTimeline();
onChange(showTab);
change({ tab: tabInAddress() });
