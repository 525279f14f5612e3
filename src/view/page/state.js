// What the reader has chosen. Every part of the page follows it.
import { facts, programName, RUNNING } from './profile.js';

/**
 * @typedef {object} State
 * @property {string} tab
 * @property {'all' | 'on' | 'off'} states
 * @property {string | null} program
 * @property {ReadonlySet<number>} threads Empty for all of them.
 * @property {[number, number] | null} range From, and up to but without.
 * @property {[number, number] | null} span What the timeline is zoomed to.
 * @property {number | null} focus The frame whose function the tables and the source lead with.
 * @property {string} search
 * @property {'self' | 'total'} order Of the list of functions.
 * @property {boolean} lines Whether the trees and the flame graph have a frame for each line.
 * @property {boolean} bottomUp Of the flame graph.
 * @property {string[]} zoom The labels from the flame graph's root to the frame that fills its width.
 */

/** @type {Readonly<State>} */
export const INITIAL_STATE = {
    tab: 'summary',
    states: facts.options.states,
    program: null,
    threads: new Set(),
    range: null,
    span: null,
    focus: null,
    search: '',
    order: 'self',
    lines: facts.options.lines,
    bottomUp: false,
    zoom: [],
};

/** @type {State} */
export const state = { ...INITIAL_STATE };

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
export function admitsProgramOf(thread) {
    return state.program === null || programName(thread) === state.program;
}

/** @param {number} thread */
export function admitsThread(thread) {
    return admitsProgramOf(thread) && (state.threads.size === 0 || state.threads.has(thread));
}

/** The selected threads go, as they may belong to another program. @param {string | null} program */
export function pickProgram(program) {
    change({ program, threads: new Set() });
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
