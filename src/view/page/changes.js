// The summary's list of the functions whose share changed since the baseline.
import { baselineThreads } from './counterparts.js';
import { card, emptyNote, make, paged, tableHead } from './dom.js';
import { counted, countText, percentText, shareChange } from './figures.js';
import { changeCell, functionLink } from './parts.js';
import { facts, frameModule, functionOf, NONE, stacks } from './profile.js';
import { selection, sumByKey } from './selection.js';
import { state } from './state.js';

/** A callee explains its caller's change if it has this much of it. */
const MOST_OF_CHANGE = 0.9;
/** In percent: the least share for which a function that only one run has is named. */
const LEAST_NAMED_SHARE = 1;

function functionChanges() {
    return [...sumByKey(functionOf)]
        .filter(([, sum]) => frameModule(sum.frame) || sum.self.count || sum.self.baseCount)
        .map(([name, sum]) => {
            const [self, total] = [sum.self, sum.total].map((amount) => shareChange(amount, selection()));
            const size = Math.max(
                ...[self, total].map(({ isReal, points }) => (isReal ? Math.abs(points) : 0)),
            );
            const presence = !sum.total.count ? 'gone' : !sum.total.baseCount ? 'new' : null;
            return { name, sum, self, total, size, presence };
        });
}

/** @typedef {ReturnType<typeof functionChanges>[number]} FunctionChange */

/**
 * Without the callers that only pass on a callee's change, or one change would list its whole stack.
 * The outermost function of code that is new or gone stays.
 * @param {FunctionChange[]} changed
 */
function withoutMereCallers(changed) {
    const byName = new Map(changed.map((row) => [row.name, row]));
    const names = facts.texts.length;
    const calls = sumByKey((stack) => {
        const [caller, callee] = [functionOf(stacks.parent[stack]), functionOf(stack)];
        return caller !== callee && byName.has(caller) && byName.has(callee) ? caller * names + callee : NONE;
    });
    const [explained, inner] = [new Set(), new Set()];
    for (const [key, call] of calls) {
        const [caller, callee] = [byName.get(Math.floor(key / names)), byName.get(key % names)];
        if (!caller || !callee) continue;
        const { points } = shareChange(call.total, selection());
        if (points / caller.total.points >= MOST_OF_CHANGE) explained.add(caller);
        if (caller.presence && points / callee.total.points >= MOST_OF_CHANGE) inner.add(callee);
    }
    return changed.filter(
        (row) => row.self.isReal || !explained.has(row) || (row.presence && !inner.has(row)),
    );
}

/** @param {FunctionChange} row */
function changeRow({ sum, self, total, presence }) {
    return make(
        'tr',
        {},
        changeCell(sum.total),
        make('td', 'figure muted spare', `${percentText(total.before)} → ${percentText(total.after)}`),
        changeCell(sum.self),
        make('td', 'figure muted spare', `${percentText(self.before)} → ${percentText(self.after)}`),
        make(
            'td',
            'wide',
            make('div', 'named', functionLink(sum.frame), presence && make('span', 'badge', presence)),
        ),
    );
}

/** @param {FunctionChange[]} rows */
function changesTable(rows) {
    if (rows.length === 0) return [emptyNote('No change is larger than the sampling error.')];
    const body = make('tbody');
    const more = paged(body, rows, changeRow, 8);
    const head = tableHead(['Total', 'Before → now', 'Self', 'Before → now'], ['Function']);
    return [make('table', {}, head, body), more];
}

/** @param {FunctionChange[]} unsure */
function oneSidedNote(unsure) {
    const rows = unsure
        .filter(({ presence, total }) => presence && Math.abs(total.points) >= LEAST_NAMED_SHARE)
        .sort((a, b) => Math.abs(b.total.points) - Math.abs(a.total.points));
    if (rows.length === 0) return null;
    const list = make('span', 'remarks');
    const more = paged(
        list,
        rows,
        ({ sum, total }) =>
            make(
                'span',
                {},
                functionLink(sum.frame),
                ` ${percentText(total.before)} → ${percentText(total.after)}`,
            ),
        5,
    );
    return make(
        'div',
        'muted footnote line-body',
        'In one run only, but within the sampling error: ',
        list,
        more,
    );
}

export function changesCard() {
    const { count, baseCount } = selection().whole;
    if (!count) return null;
    if (!baseCount) return card('Changes', 'Nothing in the baseline matches the filters.');
    const remark = [
        `in points of share: ${countText(count)} against the baseline’s ${baseCount.toLocaleString('en')}`,
        state.threads.size > 0 && `in ${counted(baselineThreads().size, 'thread')} of the same name`,
        state.range && 'over its whole run',
    ];
    const all = functionChanges();
    const changed = withoutMereCallers(all.filter(({ size }) => size)).sort(
        (a, b) => b.size - a.size || Math.abs(b.self.points) - Math.abs(a.self.points),
    );
    return card(
        'Changes',
        remark.filter(Boolean).join(' '),
        ...changesTable(changed),
        oneSidedNote(all.filter(({ size }) => !size)),
    );
}
