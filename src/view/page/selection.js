// The snapshots that pass the filters, summed by tally and by stack.
import { baselineThreads } from './counterparts.js';
import { Namesakes } from './namesakes.js';
import { baseline, NONE, ROOT, RUNNING, stacks, tallies, talliesIn, WAITING, wholeRun } from './profile.js';
import { admitsState, admitsThread, onChange, state } from './state.js';

/**
 * @typedef {object} Amount
 * @property {number} weight Shares come from this.
 * @property {number} count Of snapshots.
 * @property {number} cpu The part of the weight that was on a CPU.
 * @property {number} asleep The part that waited for something other than a CPU.
 * @property {number} baseWeight
 * @property {number} baseCount
 */
/** @typedef {Record<keyof Amount, Float64Array>} Amounts One for each stack. */
/**
 * @typedef {object} Selection
 * @property {Float64Array} weights By tally.
 * @property {Float64Array} counts By tally.
 * @property {Float64Array} squares By tally: the sum of the squared weights, for margins of error.
 * @property {Amounts} self
 * @property {Amounts} total
 * @property {Amount} whole
 * @property {{ now: number, base: number }} wholeSquares
 */

/** @returns {Amount} */
export function noAmount() {
    return { weight: 0, count: 0, cpu: 0, asleep: 0, baseWeight: 0, baseCount: 0 };
}

/**
 * @param {Amount} amount
 * @param {Amounts} amounts
 * @param {number} stack
 */
export function addAmount(amount, amounts, stack) {
    amount.weight += amounts.weight[stack];
    amount.count += amounts.count[stack];
    amount.cpu += amounts.cpu[stack];
    amount.asleep += amounts.asleep[stack];
    amount.baseWeight += amounts.baseWeight[stack];
    amount.baseCount += amounts.baseCount[stack];
    return amount;
}

/** @param {(measure: keyof Amount) => Float64Array} make @returns {Amounts} */
function makeAmounts(make) {
    return {
        weight: make('weight'),
        count: make('count'),
        cpu: make('cpu'),
        asleep: make('asleep'),
        baseWeight: make('baseWeight'),
        baseCount: make('baseCount'),
    };
}

/** @param {Float64Array} self */
export function withDescendants(self) {
    const total = self.slice();
    for (let stack = stacks.length - 1; stack > ROOT; stack--) total[stacks.parent[stack]] += total[stack];
    return total;
}

/** @returns {Selection} */
function select() {
    const { weights, counts, squares } = state.range ? talliesIn(state.range) : structuredClone(wholeRun);
    const self = makeAmounts(() => new Float64Array(stacks.length));
    const wholeSquares = { now: 0, base: 0 };
    for (let tally = 0; tally < tallies.length; tally++) {
        if (!admitsState(tallies.state[tally]) || !admitsThread(tallies.thread[tally]))
            weights[tally] = counts[tally] = squares[tally] = 0;
        wholeSquares.now += squares[tally];
        const stack = tallies.stack[tally];
        self.weight[stack] += weights[tally];
        self.count[stack] += counts[tally];
        if (tallies.state[tally] === RUNNING) self.cpu[stack] += weights[tally];
        if (tallies.state[tally] === WAITING) self.asleep[stack] += weights[tally];
    }
    // A time in this run means nothing in the baseline, so the range does not filter it.
    const baseThreads = baselineThreads();
    for (let row = 0; row < baseline.length; row++) {
        if (!admitsState(baseline.state[row]) || !baseThreads.has(baseline.thread[row])) continue;
        self.baseWeight[baseline.stack[row]] += baseline.weight[row];
        self.baseCount[baseline.stack[row]] += baseline.count[row];
        wholeSquares.base += baseline.norm[row] ** 2;
    }
    const total = makeAmounts((measure) => withDescendants(self[measure]));
    return { weights, counts, squares, self, total, whole: addAmount(noAmount(), total, ROOT), wholeSquares };
}

/** @type {Selection | null} */
let currentSelection = null;

onChange((changes) => {
    if (['states', 'program', 'threads', 'range'].some((filter) => filter in changes))
        currentSelection = null;
});

export function selection() {
    return (currentSelection ??= select());
}

export class Sum extends Namesakes {
    self = noAmount();
    total = noAmount();
    /** Set while summing, once the current stack has been added to the total. */
    isOpen = false;
}

/**
 * Sums the selection by key. A snapshot counts once in a key's total, however often its stack has that key.
 * @param {(stack: number) => number} keyOf NONE leaves a stack's last frame out.
 * @param {(stack: number) => number} frameOf
 */
export function sumByKey(keyOf, frameOf = (stack) => stacks.frame[stack]) {
    const { self, total } = selection();
    /** @type {Map<number, Sum>} */
    const sums = new Map();
    /** @type {(number | Sum)[]} Stacks to enter, and sums to close on the way back. */
    const work = [ROOT];
    for (let next = work.pop(); next !== undefined; next = work.pop()) {
        if (typeof next !== 'number') {
            next.isOpen = false;
            continue;
        }
        const key = next === ROOT ? NONE : keyOf(next);
        if (key !== NONE) {
            let sum = sums.get(key);
            if (!sum) sums.set(key, (sum = new Sum()));
            sum.add(frameOf(next), total.weight[next]);
            addAmount(sum.self, self, next);
            if (!sum.isOpen) {
                addAmount(sum.total, total, next);
                sum.isOpen = true;
                work.push(sum);
            }
        }
        for (let child = stacks.firstChild[next]; child !== NONE; child = stacks.nextSibling[child])
            if (total.count[child] || total.baseCount[child]) work.push(child);
    }
    return sums;
}
