// Every function, and beside the list the callers and callees of one of them.
import {
    arrowKeys,
    button,
    card,
    choice,
    emptyNote,
    fill,
    make,
    paged,
    searchBox,
    tableHead,
} from './dom.js';
import { amountText, percentText, share } from './figures.js';
import { CHANGE_HEADING, changeCell, matcher, placeLink, shareCell, totalCell } from './parts.js';
import { frameModule, frameName, frames, NONE, ROOT, stacks } from './profile.js';
import { selection, sumByKey } from './selection.js';
import { state } from './state.js';

/** @typedef {import('./selection.js').Sum} Sum */

/** @type {{ order: 'self' | 'total', query: string }} */
const listChoices = { order: 'self', query: '' };

/** @param {number} stack */
function functionOf(stack) {
    return stack === ROOT ? NONE : frames.name[stacks.frame[stack]];
}

/** @param {Map<number, Sum>} sums @param {'self' | 'total'} order */
function ranked(sums, order) {
    return [...sums.values()]
        .filter((sum) => sum.total.count && (frameModule(sum.frame) || sum.self.count))
        .sort((a, b) => b[order].weight - a[order].weight || b.total.weight - a.total.weight);
}

class FunctionBrowser {
    sums = sumByKey(functionOf);
    list = make('div');
    detail = make('div', 'cards');

    /** @param {Sum} sum */
    nameCell({ frame, home }) {
        const attributes = {
            class: 'link name',
            tabindex: -1,
            title: frameName(frame),
            'data-name': frames.name[frame],
        };
        const link = button(
            attributes,
            () => {
                const wasInDetail = this.detail.contains(link);
                this.show(frame);
                if (wasInDetail) this.detail.querySelector('h2')?.focus();
            },
            frameName(frame),
        );
        return make('td', 'wide', link, ' ', make('span', 'place', home));
    }

    /**
     * @param {string[]} headings
     * @param {Sum[]} rows
     * @param {(sum: Sum) => import('./dom.js').Content[]} figures
     */
    table(headings, rows, figures) {
        if (rows.length === 0) return [emptyNote('None.')];
        const body = make('tbody');
        const more = paged(body, rows, (sum) => make('tr', {}, ...figures(sum), this.nameCell(sum)), 30);
        arrowKeys(body, 'button');
        return [make('table', {}, tableHead([...headings, ...CHANGE_HEADING], ['Function']), body), more];
    }

    /** @param {Partial<typeof listChoices>} changes */
    showList(changes) {
        const { order, query } = Object.assign(listChoices, changes);
        const isMatch = matcher(query);
        const rows = ranked(this.sums, order).filter((sum) => isMatch(frameName(sum.frame)));
        fill(
            this.list,
            ...this.table(['Self', 'Total'], rows, (sum) => [
                shareCell(sum.self.weight),
                totalCell(sum.total),
                changeCell(sum[order]),
            ]),
        );
        this.markShown();
    }

    markShown() {
        const shown = state.focus === null ? '' : String(frames.name[state.focus]);
        for (const link of this.list.querySelectorAll('button'))
            link.closest('tr')?.classList.toggle('current', link.dataset.name === shown);
    }

    /** @param {number} frame */
    show(frame) {
        state.focus = frame;
        const name = frames.name[frame];
        const callers = sumByKey(
            (stack) => (functionOf(stack) === name ? functionOf(stacks.parent[stack]) : NONE),
            (stack) => stacks.frame[stacks.parent[stack]],
        );
        const callees = sumByKey((stack) =>
            functionOf(stacks.parent[stack]) === name ? functionOf(stack) : NONE,
        );
        /** @param {Map<number, Sum>} sums */
        const calls = (sums) =>
            this.table(['Total'], ranked(sums, 'total'), (sum) => [
                totalCell(sum.total),
                changeCell(sum.total),
            ]);
        fill(
            this.detail,
            this.heading(frame),
            card('Callers', null, ...calls(callers)),
            card('Callees', null, ...calls(callees)),
        );
        this.markShown();
    }

    /** @param {number} frame */
    heading(frame) {
        const sum = this.sums.get(frames.name[frame]);
        /** @param {import('./selection.js').Amount} amount */
        const text = (amount) =>
            `${percentText(share(amount.weight, selection().whole.weight))} (${amountText(amount)})`;
        const figures = sum?.total.count
            ? `total ${text(sum.total)} · self ${text(sum.self)}`
            : 'Not in the selection.';
        return make(
            'section',
            { class: 'card', 'aria-label': 'Function' },
            make(
                'header',
                {},
                make('h2', { class: 'name', tabindex: -1 }, frameName(frame)),
                sum && placeLink(sum.frame, sum.home),
            ),
            make('p', 'muted', figures),
        );
    }
}

export function functionsTab() {
    if (!selection().whole.count) return emptyNote();
    const browser = new FunctionBrowser();
    browser.showList({});
    browser.show(state.focus ?? ranked(browser.sums, 'self')[0].frame);
    const toolbar = make(
        'div',
        'toolbar',
        choice(
            'Order',
            [
                ['self', 'By self'],
                ['total', 'By total'],
            ],
            listChoices.order,
            (order) => browser.showList({ order }),
        ),
        searchBox('Search: text or /regex/', listChoices.query, (query) => browser.showList({ query })),
    );
    return make(
        'div',
        'halves',
        make('section', { class: 'card', 'aria-label': 'Functions' }, toolbar, browser.list),
        browser.detail,
    );
}
