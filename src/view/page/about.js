// How the profile was taken, and what it lacks.
import { card, make, paged } from './dom.js';
import { counted, durationText, numberText, percentText, share } from './figures.js';
import { groupTallies, wholeGroup } from './line_rows.js';
import { facts, NONE, tallies } from './profile.js';

function methodText() {
    const { single, event, interval, timerReads, ptraceReads, longestHold } = facts.run;
    const pace = interval
        ? `A snapshot of each thread every ${durationText(interval)}, on average.`
        : 'Snapshots by time.';
    const reads = [
        timerReads && `by the kernel’s timer ${counted(timerReads, 'time')}`,
        ptraceReads && `with ptrace ${counted(ptraceReads, 'time')}`,
    ].filter(Boolean);
    return [
        single
            ? 'One snapshot of each thread.'
            : event === null
              ? pace
              : `Sampled on ${event}: shares are of its events.`,
        reads.length && `Running threads were read ${reads.join(' and ')}.`,
        longestHold && `The longest stop took ${durationText(longestHold)}.`,
    ]
        .filter(Boolean)
        .join(' ');
}

function lossTexts() {
    const { missedTicks, dropsMissedTicks, lostSamples, unreadableProcesses } = facts.run;
    return [
        missedTicks && `${counted(missedTicks, 'tick')} missed${dropsMissedTicks ? '' : ', and filled in'}.`,
        lostSamples && `The kernel lost ${counted(lostSamples, 'sample')}.`,
        unreadableProcesses && `${counted(unreadableProcesses, 'process', 'processes')} could not be read.`,
    ].flatMap((text) => text || []);
}

/** @param {number[]} sampled The tallies that have a stack. */
function completenessTexts(sampled) {
    if (sampled.length === 0) return [];
    const whole = wholeGroup(sampled);
    const endings = groupTallies(
        sampled.filter((tally) => tallies.ending[tally] !== NONE),
        (tally) => tallies.ending[tally],
    );
    if (endings.length === 0) return [`All ${numberText(whole.count)} are complete.`];
    const weight = endings.reduce((sum, ending) => sum + ending.weight, 0);
    return [
        `${percentText(share(weight, whole.weight))} are incomplete, and stand under [incomplete] in the trees.`,
        ...endings.map(
            (ending) =>
                `${percentText(share(ending.weight, whole.weight))}: ${facts.texts[tallies.ending[ending.members[0]]]}`,
        ),
    ];
}

function symbolTexts() {
    /** @param {string} what @param {string[]} modules */
    const lack = (what, modules) => {
        const others = modules.length > 5 ? ` and ${modules.length - 5} more` : '';
        return modules.length
            ? [`No ${what} for ${modules.slice(0, 5).join(', ')}${others}: debug files would help.`]
            : [];
    };
    const problems = facts.modules.flatMap(({ name, problem }) => (problem ? `${name}: ${problem}` : []));
    return [...lack('names', facts.withoutNames), ...lack('lines', facts.withoutLines), ...problems];
}

/** @param {string} term @param {string[]} texts */
function definition(term, texts) {
    if (texts.length === 0) return [];
    const list = make('div');
    const more = paged(list, texts, (text) => make('p', {}, text), 6);
    return [make('dt', {}, term), make('dd', {}, list, more)];
}

/** @param {number[]} sampled */
export function aboutCard(sampled) {
    const errors = facts.run.single
        ? []
        : ['± is the margin of error, in points: 19 times in 20, the true share is no further off.'];
    return card(
        'About this profile',
        null,
        make(
            'dl',
            {},
            ...definition('Notes', [...facts.notes, ...lossTexts()]),
            ...definition('Symbols', symbolTexts()),
            ...definition('Stacks', completenessTexts(sampled)),
            ...definition('Method', [methodText(), ...errors]),
        ),
    );
}
