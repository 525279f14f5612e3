// Starts the page: its tabs, and the keys that work everywhere.
import { followAddress } from './address.js';
import { countersTab } from './counters.js';
import { arrowKeys, button, byId, fill } from './dom.js';
import { flameTab } from './flame.js';
import { functionsTab } from './functions.js';
import { startHeader, switchTheme } from './header.js';
import { facts } from './profile.js';
import { sourceTab } from './source.js';
import { change, state } from './state.js';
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
    if (hadFocus) panel.focus({ preventScroll: true });
    if (typeof changes.focus === 'number')
        (panel.querySelector('.source .current') ?? byId('tabs')).scrollIntoView({ block: 'nearest' });
}

function focusPanel() {
    const first = byId('panel').querySelector('[tabindex="0"]');
    (first instanceof HTMLElement ? first : byId('panel')).focus({ preventScroll: true });
}

/** Undoes one thing at a time. @param {EventTarget | null} target */
function pressEscape(target) {
    const wasInPanel = byId('panel').contains(document.activeElement);
    if (target instanceof HTMLInputElement && target.type === 'search' && state.search)
        change({ search: '' });
    else if (state.tab === 'flame' && state.zoom.length) change({ zoom: [] });
    else change({ threads: new Set(), range: null, program: null });
    if (wasInPanel) focusPanel();
}

/** @param {KeyboardEvent} event */
function pressAnywhere(event) {
    if (event.defaultPrevented || event.ctrlKey || event.metaKey || event.altKey) return;
    const help = /** @type {HTMLDialogElement} */ (byId('help'));
    if (
        event.key !== 'Escape' &&
        (event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement)
    ) {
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
    } else if (event.key === 'Escape') pressEscape(event.target);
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
addEventListener('themechange', drawTracks);
startHeader();
startTimeline();
followAddress(
    TABS.map(({ id }) => id),
    showTab,
);
