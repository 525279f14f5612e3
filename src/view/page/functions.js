// Every function, and beside the list the callers and callees of one of them.
import { remember } from './address.js';
import { arrowKeys, button, card, choice, emptyNote, fill, make, paged, tableHead } from './dom.js';
import { amountText, percentText, share, shareChange } from './figures.js';
import { baselineCells, CHANGE_HEADING, homeLink, shareCell, totalCell } from './parts.js';
import { frameModule, frameName, frames, functionOf, NONE, stacks } from './profile.js';
import { SearchBox } from './search.js';
import { selection, sumByKey } from './selection.js';
import { state } from './state.js';

/** @typedef {import('./selection.js').Sum} Sum */

/** @param {Map<number, Sum>} sums @param {'self' | 'total'} order */
function ranked(sums, order) {
    const { whole } = selection();
    /** A function that is gone ranks by the share that it had. @param {import('./selection.js').Amount} amount */
    const size = ({ weight, baseWeight }) =>
        weight ? share(weight, whole.weight) : share(baseWeight, whole.baseWeight);
    return [...sums.values()]
        .filter((sum) => frameModule(sum.frame) || sum.self.count || sum.self.baseCount)
        .sort((a, b) => size(b[order]) - size(a[order]) || size(b.total) - size(a.total));
}

class FunctionBrowser {
    sums = sumByKey(functionOf);
    list = make('div');
    detail = make('div', 'cards');
    searchBox = new SearchBox(() => this.showList());
    shown = NONE;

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
                remember({ focus: frame }, true);
                this.show(frame);
                this.detail.firstElementChild?.scrollIntoView({ block: 'nearest' });
                if (wasInDetail) this.detail.querySelector('h2')?.focus();
            },
            frameName(frame),
        );
        return make('td', 'wide', make('div', 'named', link, make('span', 'place', home)));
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
        return [make('table', {}, tableHead(headings, ['Function']), body), more];
    }

    showList() {
        const { order } = state;
        const matches = this.searchBox.run(false);
        const rows = ranked(this.sums, order).filter((sum) => matches?.hasFrame(sum.frame) ?? true);
        fill(
            this.list,
            ...this.table(
                ['Self', 'Total', ...CHANGE_HEADING.map((text) => `${text} (${order})`)],
                rows,
                (sum) => [shareCell(sum.self.weight), totalCell(sum.total), ...baselineCells(sum[order])],
            ),
        );
        this.markShown();
    }

    markShown() {
        const shown = String(frames.name[this.shown]);
        for (const link of this.list.querySelectorAll('button'))
            link.closest('tr')?.classList.toggle('current', link.dataset.name === shown);
    }

    /** @param {number} frame */
    show(frame) {
        this.shown = frame;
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
            this.table(['Total', ...CHANGE_HEADING], ranked(sums, 'total'), (sum) => [
                totalCell(sum.total),
                ...baselineCells(sum.total),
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
        const before = sum && shareChange(sum.total, selection()).before;
        return make(
            'section',
            { class: 'card', 'aria-label': 'Function' },
            make(
                'header',
                {},
                make('h2', { class: 'name', tabindex: -1 }, frameName(frame)),
                sum && homeLink(sum),
            ),
            make('p', 'muted', figures),
            before ? make('p', 'muted', `Its total in the baseline was ${percentText(before)}.`) : null,
        );
    }
}

export function functionsTab() {
    if (!selection().whole.count) return emptyNote();
    const browser = new FunctionBrowser();
    browser.showList();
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
            state.order,
            (order) => {
                remember({ order });
                browser.showList();
            },
        ),
        browser.searchBox.input,
        browser.searchBox.output,
    );
    return make(
        'div',
        'halves',
        make('section', { class: 'card', 'aria-label': 'Functions' }, toolbar, browser.list),
        browser.detail,
    );
}
