// The call tree as a table, from the top down or from the bottom up.
import { arrowKeys, emptyNote, make, styled, tableHead } from './dom.js';
import { numberText } from './figures.js';
import { CHANGE_HEADING, changeCell, functionLink, placeLink, shareCell, totalCell } from './parts.js';
import { facts, frameModule } from './profile.js';
import { selection } from './selection.js';
import { change } from './state.js';
import { TreeNode } from './tree.js';

const CHILDREN_AT_ONCE = 100;
const OPEN_AT_FIRST = 30;
/** Deeper rows start again at the left, and give their depth as a number. */
const INDENT_LEVELS = 32;

/** @type {WeakMap<Element, TreeNode>} */
const rowNodes = new WeakMap();

/** @param {number} depth @param {import('./dom.js').Content[]} contents */
function indentedCell(depth, ...contents) {
    const mark = depth > INDENT_LEVELS && make('span', { class: 'badge', title: 'Depth' }, String(depth));
    return styled(make('td', 'wide branch', mark, ...contents), '--depth', (depth - 1) % INDENT_LEVELS);
}

/** @param {TreeNode} node */
function nodeRow(node) {
    const name = frameModule(node.frame)
        ? functionLink(node.frame, node.label)
        : make('span', 'name', node.label);
    const place = placeLink(node.frame, node.home);
    for (const link of [name, place]) if (link instanceof HTMLButtonElement) link.tabIndex = -1;
    const expanded = node.children.length ? 'false' : undefined;
    const row = make(
        'tr',
        { tabindex: -1, 'aria-level': node.depth, 'aria-expanded': expanded },
        totalCell(node.total),
        !node.shape.bottomUp && shareCell(node.selfWeight),
        changeCell(node.total),
        indentedCell(node.depth, make('span', 'twisty'), name, ' ', place),
    );
    rowNodes.set(row, node);
    return row;
}

/** @param {TreeNode} parent @returns {HTMLElement[]} */
function childRows(parent, from = 0) {
    const end = from + CHILDREN_AT_ONCE;
    const rows = parent.children.slice(from, end).map(nodeRow);
    if (end >= parent.children.length) return rows;
    const figures = make('td', { colspan: (parent.shape.bottomUp ? 1 : 2) + CHANGE_HEADING.length });
    const text = make('span', 'place', `Show more (${numberText(parent.children.length - end)} left)`);
    const more = make(
        'tr',
        { tabindex: -1, 'aria-level': parent.depth + 1 },
        figures,
        indentedCell(parent.depth + 1, text),
    );
    more.addEventListener('click', () => {
        const further = childRows(parent, end);
        more.replaceWith(...further);
        further[0].focus();
    });
    return [...rows, more];
}

/** @param {Element | null} row */
function levelOf(row) {
    return Number(row?.getAttribute('aria-level'));
}

/** @param {Element} row @param {boolean} open */
function setOpen(row, open) {
    const node = rowNodes.get(row);
    if (!node || row.getAttribute('aria-expanded') !== String(!open)) return;
    row.setAttribute('aria-expanded', String(open));
    if (open) row.after(...childRows(node));
    else while (levelOf(row.nextElementSibling) > node.depth) row.nextElementSibling?.remove();
}

/** Opens the heaviest child, and its heaviest, and so on. @param {Element} first */
function openHotPath(first, limit = Infinity) {
    let row = first;
    for (let step = 0; step < limit && row.hasAttribute('aria-expanded'); step++) {
        setOpen(row, true);
        row = row.nextElementSibling ?? row;
    }
    return /** @type {HTMLElement} */ (row);
}

/** @param {Element} row */
function parentRow(row) {
    let above = row.previousElementSibling;
    while (above && levelOf(above) >= levelOf(row)) above = above.previousElementSibling;
    return /** @type {HTMLElement | null} */ (above);
}

/** @param {KeyboardEvent} event */
function pressInTree(event) {
    const row = event.target;
    if (!(row instanceof HTMLTableRowElement) || event.altKey) return;
    const node = rowNodes.get(row);
    if (event.key === 'ArrowRight') setOpen(row, true);
    else if (event.key === 'ArrowLeft' && row.getAttribute('aria-expanded') === 'true') setOpen(row, false);
    else if (event.key === 'ArrowLeft') parentRow(row)?.focus();
    else if (event.key === '*') openHotPath(row).focus();
    else if (event.key === 'Enter' && node) change({ tab: 'functions', focus: node.frame });
    else if (event.key === 'Enter') row.click();
    else return;
    event.preventDefault();
}

/** @param {boolean} bottomUp */
export function treeTab(bottomUp) {
    if (!selection().whole.count) return emptyNote();
    const body = make('tbody', {}, ...childRows(new TreeNode({ bottomUp, lines: facts.options.lines })));
    openHotPath(body.children[0], bottomUp ? 3 : OPEN_AT_FIRST);
    arrowKeys(body, 'tr');
    body.addEventListener('keydown', pressInTree);
    body.addEventListener('click', ({ target }) => {
        const row = target instanceof Element && !target.closest('button') && target.closest('tr');
        if (row) setOpen(row, row.getAttribute('aria-expanded') === 'false');
    });
    const head = bottomUp
        ? tableHead(['Self', ...CHANGE_HEADING], ['Innermost function, then its callers'])
        : tableHead(['Total', 'Self', ...CHANGE_HEADING], ['Function, then its callees']);
    return make('section', 'card', make('table', { class: 'tree', role: 'treegrid' }, head, body));
}
