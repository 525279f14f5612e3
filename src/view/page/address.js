// Keeps the reader's choices in the address, for a reload, Back and a shared link: `#flame?states=on&zoom=main`.
// It holds names, not indexes, so it never selects something else in a page that was written again.
import { threadText } from './figures.js';
import { facts, frameName, framePlace, frames, programs } from './profile.js';
import { rangeInRun } from './sample_index.js';
import { change, INITIAL_STATE, onChange, state } from './state.js';

/** @typedef {import('./state.js').State} State */

/** @param {[number, number] | null} range */
function rangeField(range) {
    return range && range.map((time) => time / 1e9).join('-');
}

/** @param {string | null} field */
function parseRange(field) {
    const [from, to] = (field ?? '').split('-').map((seconds) => Math.round(Number(seconds) * 1e9));
    return rangeInRun(from, to);
}

function addressOfState() {
    const { focus } = state;
    const fields = new URLSearchParams();
    /** @param {string} name @param {(string | false | null)[]} values */
    const put = (name, ...values) => values.forEach((value) => value && fields.append(name, value));
    put('states', state.states !== INITIAL_STATE.states && state.states);
    if (state.program !== null) fields.append('program', state.program);
    put('thread', ...[...state.threads].map(threadText));
    put('range', rangeField(state.range));
    put('timeline', rangeField(state.span));
    put('function', focus !== null && frameName(focus));
    put('at', focus !== null && framePlace(focus));
    put('search', state.search);
    put('order', state.order !== INITIAL_STATE.order && state.order);
    put('frames', state.lines !== INITIAL_STATE.lines && (state.lines ? 'lines' : 'functions'));
    put('direction', state.bottomUp && 'up');
    put('zoom', ...state.zoom);
    return `#${state.tab}${String(fields) && `?${fields}`}`;
}

/** The function's frame at that place, or else any frame of it. @param {string | null} name @param {string | null} place */
function findFrame(name, place) {
    let found = null;
    for (let frame = 0; name !== null && frame < frames.length; frame++) {
        if (frameName(frame) !== name) continue;
        if (framePlace(frame) === place) return frame;
        found ??= frame;
    }
    return found;
}

/** Whatever this profile lacks is ignored. @param {string[]} tabs @returns {State} */
function stateInAddress(tabs) {
    const [tab, ...query] = location.hash.slice(1).split('?');
    const fields = new URLSearchParams(query.join('?'));
    /** @type {<Value extends string>(name: string, values: Value[]) => Value | undefined} */
    const oneOf = (name, values) => values.find((value) => value === fields.get(name));
    const threads = new Set(fields.getAll('thread'));
    const grain = oneOf('frames', ['lines', 'functions']);
    return {
        tab: tabs.includes(tab) ? tab : INITIAL_STATE.tab,
        states: oneOf('states', ['all', 'on', 'off']) ?? INITIAL_STATE.states,
        program: oneOf('program', programs) ?? null,
        threads: new Set([...facts.threads.keys()].filter((thread) => threads.has(threadText(thread)))),
        range: parseRange(fields.get('range')),
        span: parseRange(fields.get('timeline')),
        focus: findFrame(fields.get('function'), fields.get('at')),
        search: fields.get('search') ?? '',
        order: oneOf('order', ['self', 'total']) ?? INITIAL_STATE.order,
        lines: grain ? grain === 'lines' : INITIAL_STATE.lines,
        bottomUp: fields.get('direction') === 'up',
        zoom: fields.getAll('zoom'),
    };
}

/** @param {'pushState' | 'replaceState'} method */
function writeAddress(method) {
    const address = addressOfState();
    try {
        if (address !== location.hash) history[method](null, '', address);
    } catch (error) {
        // Browsers refuse this in some previews, and when it is done too often. The page works without it.
        if (!(error instanceof DOMException)) throw error;
    }
}

/**
 * Records a choice that its part of the page has drawn already.
 * @param {Partial<State>} changes
 * @param {boolean} isStep Whether Back undoes it.
 */
export function remember(changes, isStep = false) {
    Object.assign(state, changes);
    writeAddress(isStep ? 'pushState' : 'replaceState');
}

/** @param {string[]} tabs @param {(changes: Partial<State>) => void} showTab */
export function followAddress(tabs, showTab) {
    const load = () => {
        const loaded = stateInAddress(tabs);
        remember(loaded);
        change(loaded);
    };
    // The new entry comes first, as a tab may amend the address while it is drawn.
    onChange(() => writeAddress('pushState'));
    onChange(showTab);
    addEventListener('hashchange', load);
    load();
}
