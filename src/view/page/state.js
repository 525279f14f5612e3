// What the reader has chosen. Every part of the page follows it.
import { facts, RUNNING } from './profile.js';

/**
 * @typedef {object} State
 * @property {string} tab
 * @property {'all' | 'on' | 'off'} states
 * @property {ReadonlySet<number>} threads Empty for all of them.
 * @property {[number, number] | null} range From, and up to but without.
 * @property {number | null} focus The frame whose function the tables and the source lead with.
 */

/** @type {State} */
export const state = {
    tab: 'summary',
    states: facts.options.states,
    threads: new Set(),
    range: null,
    focus: null,
};

/** @type {((changes: Partial<State>) => void)[]} */
const stateListeners = [];

/** @param {(changes: Partial<State>) => void} listener */
export function onChange(listener) {
    stateListeners.push(listener);
}

/** @param {Partial<State>} changes */
export function change(changes) {
    Object.assign(state, changes);
    for (const listener of stateListeners) listener(changes);
}

/** @param {number} threadState */
export function admitsState(threadState) {
    return state.states === 'all' || (state.states === 'on') === (threadState === RUNNING);
}

/** @param {number} thread */
export function admitsThread(thread) {
    return state.threads.size === 0 || state.threads.has(thread);
}

/**
 * A plain click selects the thread alone, or all again; with a modifier it joins or leaves the selection.
 * @param {number} thread
 * @param {MouseEvent} event
 */
export function pickThread(thread, event) {
    const adds = event.ctrlKey || event.metaKey || event.shiftKey;
    const threads = new Set(
        adds || (state.threads.size === 1 && state.threads.has(thread)) ? state.threads : [],
    );
    if (!threads.delete(thread)) threads.add(thread);
    change({ threads });
}
