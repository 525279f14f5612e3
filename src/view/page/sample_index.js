// Each thread's samples in order of time, and the extent of the run.
import { facts, NONE, samples, tallies } from './profile.js';

/** Each thread's samples as a linked list, and their states, worked out in one pass. */
function indexSamples() {
    const last = new Int32Array(facts.threads.length).fill(NONE);
    const previous = new Int32Array(samples.length);
    const states = new Uint8Array(samples.length);
    let end = facts.run.duration;
    for (let sample = 0; sample < samples.length; sample++) {
        const tally = samples.tally[sample];
        const thread = tallies.thread[tally];
        previous[sample] = last[thread];
        last[thread] = sample;
        states[sample] = tallies.state[tally];
        end = Math.max(end, samples.time[sample] + 1000);
    }
    return { last, previous, states, end };
}

export const sampleIndex = indexSamples();
export const runEnd = sampleIndex.end;

/**
 * The part of a range that lies in the run; null if that is nothing, or the whole run.
 * @param {number} from
 * @param {number} to
 * @returns {[number, number] | null}
 */
export function rangeInRun(from, to) {
    const [start, end] = [Math.max(from, 0), Math.min(to, runEnd)];
    return start < end && end - start < runEnd ? [start, end] : null;
}

/** The times of the first and the last sample of the thread's last unbroken wait of this kind. @param {number} tally */
export function lastWaitTimes(tally) {
    const times = { first: NaN, last: NaN };
    let sample = sampleIndex.last[tallies.thread[tally]];
    for (; sample !== NONE; sample = sampleIndex.previous[sample]) {
        if (tallies.wait[samples.tally[sample]] === tallies.wait[tally]) {
            times.first = samples.time[sample];
            if (Number.isNaN(times.last)) times.last = times.first;
        } else if (!Number.isNaN(times.last)) break;
    }
    return times;
}
