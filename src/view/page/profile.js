// The profile, as html/html.c wrote it.

/**
 * @typedef {object} Run Times are in nanoseconds.
 * @property {boolean} single
 * @property {boolean} weighted If not, each snapshot weighs 1.
 * @property {string | null} event What weights count; null for time.
 * @property {boolean} weighsTime Whether the event is a clock.
 * @property {string | null} host
 * @property {string} memory RSS with its growth; empty if unknown.
 * @property {number} startedAt
 * @property {number} duration
 * @property {number} interval
 * @property {number} ticks
 * @property {number} missedTicks
 * @property {boolean} dropsMissedTicks If not, they were filled in.
 * @property {number} timerReads
 * @property {number} ptraceReads
 * @property {number} longestHold
 * @property {number} lostSamples
 * @property {number} unreadableProcesses
 * @property {string | null} trigger What set off a capture.
 * @property {number} triggeredAt
 */
/**
 * @typedef {object} SourceFile
 * @property {string} name
 * @property {string} path
 * @property {'found' | 'newer' | 'missing'} status
 * @property {Record<number, string | undefined>} lines Only those of sampled functions, by number.
 */
/**
 * @typedef {object} Tasks
 * @property {{ pid: number, name: string, title: string | null }[]} processes
 * @property {{ tid: number | null, name: string, process: number }[]} threads No tid: ended tasks.
 */
/**
 * @typedef {object} Facts
 * @property {string} version
 * @property {Run} run
 * @property {{ states: 'all' | 'on' | 'off', lines: boolean, source: boolean, diff: boolean }} options
 * @property {Tasks['processes']} processes
 * @property {Tasks['threads']} threads
 * @property {Tasks} baseline Empty without one.
 * @property {string[][]} outsiders For each deadlock, its members that are not among the threads.
 * @property {{ name: string, system: boolean, problem: string | null }[]} modules
 * @property {{ kind: string, thread: number | null, start: number, length: number, text: string }[]} stalls
 * @property {SourceFile[]} files
 * @property {string[]} texts
 * @property {string[]} notes
 * @property {string[]} withoutNames Modules.
 * @property {string[]} withoutLines
 * @property {import('./counters.js').ThreadCounters[]} counters
 * @property {import('./counters.js').Counters} total
 * @property {import('./counters.js').CounterEvent[]} events
 */

export const NONE = -1;
export const ROOT = 0;
export const RUNNING = 0;
export const RUNNABLE = 1;
export const WAITING = 2;

/** @param {string} id */
function dataText(id) {
    return document.getElementById(`data-${id}`)?.textContent ?? '';
}

/** @type {Facts} It comes last, so a file that was cut short fails here. */
export const facts = JSON.parse(dataText('facts'));

const FIRST_LETTER = '?'.charCodeAt(0);

/**
 * Reads a `struct number_table`.
 * @template {string} Name
 * @param {string} id
 * @param {Name[]} names
 * @returns {Record<Name, Float64Array> & { length: number }}
 */
function readTable(id, names) {
    const letters = new TextEncoder().encode(dataText(id));
    let cells = 0;
    for (let at = 0; at < letters.length; at++) if (letters[at] < FIRST_LETTER + 32) cells++;
    const length = cells / names.length;
    const columns = names.map(() => new Float64Array(length));
    for (let row = 0, at = 0; row < length; row++) {
        for (let index = 0; index < columns.length; index++) {
            const isNegative = (letters[at] - FIRST_LETTER) & 1;
            let bits = 0;
            for (let group = 32, scale = 1; group >= 32; scale *= 32) {
                group = letters[at++] - FIRST_LETTER;
                bits += (group & 31) * scale;
            }
            columns[index][row] = (row && columns[index][row - 1]) + (isNegative ? -1 - bits : bits) / 2;
        }
    }
    const table = Object.fromEntries(names.map((name, index) => [name, columns[index]]));
    return { .../** @type {Record<Name, Float64Array>} */ (table), length };
}

/** Stacks form a tree: each is its parent and one more frame. Parents come first. */
function readStacks() {
    const table = readTable('stacks', ['parent', 'frame']);
    const { length } = table;
    const [parent, frame] = [new Int32Array(table.parent), new Int32Array(table.frame)];
    const [firstChild, nextSibling] = [new Int32Array(length).fill(NONE), new Int32Array(length)];
    for (let stack = ROOT + 1; stack < length; stack++) {
        nextSibling[stack] = firstChild[parent[stack]];
        firstChild[parent[stack]] = stack;
    }
    return { length, parent, frame, firstChild, nextSibling };
}

/** `name` and `lineName` are indexes of texts. */
export const frames = readTable('frames', ['name', 'lineName', 'module', 'file', 'line']);
export const stacks = readStacks();
/** `norm` is the root of the sum of the squared weights. */
export const baseline = readTable('baseline', ['thread', 'stack', 'state', 'count', 'weight', 'norm']);
export const excerpts = readTable('excerpts', ['name', 'file', 'first', 'last']);
/** `caller` is the frame that tells the row from others of its line, and `callers` a text of those beyond. */
export const waitRows = readTable('waitRows', ['caller', 'callers', 'isUnusual']);
export const deadlocks = readTable('deadlocks', ['cycle', 'tally']);

/**
 * `lead` is the part of `stack` that ends at the program's own call, and `owner` the frame of a lock's owner.
 * `ending` and `wait` are indexes of texts.
 */
export const tallies = readTable('tallies', [
    'thread',
    'stack',
    'lead',
    'ending',
    'isUnsampled',
    'state',
    'wait',
    'waitRow',
    'owner',
]);

export const samples = readTable('samples', ['tally', 'time', 'weight']);
for (let sample = 0; sample < samples.length; sample++) samples.time[sample] *= 1000; // to nanoseconds

/** As snapshots_in_sample in model/profile.h. @param {number} weight */
function snapshotsIn(weight) {
    const { interval, event, dropsMissedTicks } = facts.run;
    return weight > interval && interval && event === null && !dropsMissedTicks
        ? Math.round(weight / interval)
        : 1;
}

/** Each tally's part of a range of time. @param {[number, number]} range */
export function talliesIn([from, to]) {
    const weights = new Float64Array(tallies.length);
    const counts = new Float64Array(tallies.length);
    const squares = new Float64Array(tallies.length);
    for (let sample = 0; sample < samples.length; sample++) {
        if (samples.time[sample] < from || samples.time[sample] >= to) continue;
        const tally = samples.tally[sample];
        const weight = samples.weight[sample];
        weights[tally] += weight;
        counts[tally] += snapshotsIn(weight);
        squares[tally] += weight * weight;
    }
    return { weights, counts, squares };
}

export const wholeRun = talliesIn([-Infinity, Infinity]);

/** Ended tasks may have run any program, so they stand apart. @param {number} thread @param {Tasks} tasks */
export function programName(thread, tasks = facts) {
    const { tid, name, process } = tasks.threads[thread];
    return tid === null && tasks.processes.length > 1 ? name : tasks.processes[process].name;
}

/** The names whose processes differ in their titles. */
function findTitledNames() {
    const titles = new Map(facts.processes.map(({ name, title }) => [name, title]));
    return new Set(facts.processes.flatMap(({ name, title }) => (titles.get(name) === title ? [] : name)));
}

const titledNames = findTitledNames();

/** Its process's title, where that tells processes of one name apart. @param {number} thread */
export function processTitle(thread) {
    const { name, title } = facts.processes[facts.threads[thread].process];
    return titledNames.has(name) ? title : null;
}

/** That title, unless the thread has a name of its own. @param {number} thread */
export function threadName(thread) {
    const { name, process } = facts.threads[thread];
    return (name === facts.processes[process].name && processTitle(thread)) || name;
}

export const programs = [...new Set(facts.threads.map((_, thread) => programName(thread)))].sort();

/** The name of a stack's last frame, as an index of texts. @param {number} stack */
export function functionOf(stack) {
    return stack === ROOT ? NONE : frames.name[stacks.frame[stack]];
}

/** @param {number} frame */
export function frameName(frame) {
    return facts.texts[frames.name[frame]];
}

/** @param {number} frame */
export function frameModule(frame) {
    return frames.module[frame] === NONE ? undefined : facts.modules[frames.module[frame]];
}

/** @param {number} frame */
export function frameFile(frame) {
    return frames.file[frame] === NONE ? undefined : facts.files[frames.file[frame]];
}

/**
 * "lex.c:88", or failing that the module.
 * @param {number} frame
 */
export function framePlace(frame) {
    const file = frameFile(frame);
    return file ? `${file.name}:${frames.line[frame]}` : (frameModule(frame)?.name ?? '');
}

/** Whether the run saw threads off the CPU too. Samples of an event do so only with context switches. */
export const hasWaiting = () => facts.run.event === null || facts.run.event === 'wall-clock';
