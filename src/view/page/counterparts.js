// Finds the threads of the baseline that stand for the selected ones.
import { facts, programName, programs } from './profile.js';
import { state } from './state.js';

/** @typedef {import('./profile.js').Tasks} Tasks */

/** Two runs of one program each are compared whatever the programs are called. */
const comparesPrograms =
    programs.length > 1 || new Set(facts.baseline.processes.map(({ name }) => name)).size > 1;

/** What a thread has in common with its like in another run. @param {Tasks} tasks @param {number} thread */
function threadRole(tasks, thread) {
    const { name, process } = tasks.threads[thread];
    const program = tasks.processes[process].name;
    return JSON.stringify([comparesPrograms && program, name !== program && name]);
}

/** For each selected thread, the one with its name and tid, or else all that have its name. */
export function baselineThreads() {
    const { baseline: base } = facts;
    const inProgram = [...base.threads.keys()].filter(
        (thread) => state.program === null || programName(thread, base) === state.program,
    );
    if (state.threads.size === 0) return new Set(inProgram);
    const roles = base.threads.map((_, thread) => threadRole(base, thread));
    return new Set(
        [...state.threads].flatMap((selected) => {
            const role = threadRole(facts, selected);
            const alike = inProgram.filter((thread) => roles[thread] === role);
            const same = alike.filter((thread) => base.threads[thread].tid === facts.threads[selected].tid);
            return same.length ? same : alike;
        }),
    );
}
