// The call tree as a table, from the top down or from the bottom up.
import { remember } from './address.js';
import { arrowKeys, emptyNote, fill, make, styled, tableHead } from './dom.js';
import { numberText } from './figures.js';
import {
    baselineCells,
    CHANGE_HEADING,
    framesChoice,
    functionLink,
    homeLink,
    shareCell,
    totalCell,
} from './parts.js';
import { frameModule } from './profile.js';
import { SearchBox } from './search.js';
import { noAmount, selection } from './selection.js';
import { change, state } from './state.js';
import { TreeNode } from './tree.js';

const CHILDREN_AT_ONCE = 100;
const OPEN_AT_FIRST = 30;
const OPEN_FOR_SEARCH = 200;
const narrowScreen = matchMedia('(max-width: 600px)');

/** @type {import('./search.js').Matches | null} Those of the tree on show. */
let treeMatches = null;

/** @type {WeakMap<Element, TreeNode>} */
const rowNodes = new WeakMap();

/** @param {number} depth @param {import('./dom.js').Content[]} contents */
function indentedCell(depth, ...contents) {
    // Deeper rows start again at the left, and give their depth as a number.
    const levels = narrowScreen.matches ? 8 : 32;
    const mark = depth > levels && make('span', { class: 'badge', title: 'Depth' }, String(depth));
    return styled(
        make('td', 'wide branch', make('div', 'named', mark, ...contents)),
        '--depth',
        (depth - 1) % levels,
    );
}

/** During a search, only those with a match somewhere in their stacks. @param {TreeNode} node */
function shownChildren(node) {
    return node.children.filter((child) => !treeMatches || child.sumOf(treeMatches.counts));
}

/** @param {TreeNode} node */
function nodeRow(node) {
    const name = frameModule(node.frame)
        ? functionLink(node.frame, node.label)
        : make('span', 'name', node.label);
    const place = homeLink(node);
    for (const link of [name, place]) if (link instanceof HTMLButtonElement) link.tabIndex = -1;
    const expanded = shownChildren(node).length ? 'false' : undefined;
    const row = make(
        'tr',
        { tabindex: -1, 'aria-level': node.depth, 'aria-expanded': expanded },
        totalCell(node.total),
        !node.shape.bottomUp && shareCell(node.selfWeight),
        ...baselineCells(node.total),
        indentedCell(node.depth, make('span', 'twisty'), name, place),
    );
    row.classList.toggle('found', Boolean(treeMatches?.hasFrame(node.frame)));
    rowNodes.set(row, node);
    return row;
}

/** @param {TreeNode} parent @returns {HTMLElement[]} */
function childRows(parent, from = 0) {
    const end = from + CHILDREN_AT_ONCE;
    const children = shownChildren(parent);
    const rows = children.slice(from, end).map(nodeRow);
    if (end >= children.length) return rows;
    const figures = [make('td', { colspan: parent.shape.bottomUp ? 1 : 2 }), ...baselineCells(noAmount())];
    const text = make('span', 'muted', `Show more (${numberText(children.length - end)} left)`);
    const more = make(
        'tr',
        { tabindex: -1, 'aria-level': parent.depth + 1 },
        ...figures,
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

/** Opens each path as far as its first match, heaviest first. @param {Element} body */
function openToMatches(body) {
    let row = body.firstElementChild;
    for (let step = 0; row && step < OPEN_FOR_SEARCH; step++, row = row.nextElementSibling)
        if (!row.classList.contains('found')) setOpen(row, true);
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
function treeTable(bottomUp) {
    const body = make('tbody', {}, ...childRows(new TreeNode({ bottomUp, lines: state.lines })));
    if (treeMatches) openToMatches(body);
    else openHotPath(body.children[0], bottomUp ? 3 : OPEN_AT_FIRST);
    arrowKeys(body, 'tr');
    body.addEventListener('keydown', pressInTree);
    body.addEventListener('click', ({ target }) => {
        const row = target instanceof Element && !target.closest('button') && target.closest('tr');
        if (row) setOpen(row, row.getAttribute('aria-expanded') === 'false');
    });
    const head = bottomUp
        ? tableHead(['Self', ...CHANGE_HEADING], ['Innermost function, then its callers'])
        : tableHead(['Total', 'Self', ...CHANGE_HEADING], ['Function, then its callees']);
    return make('table', { class: 'tree', role: 'treegrid' }, head, body);
}

/** @param {boolean} bottomUp */
export function treeTab(bottomUp) {
    if (!selection().whole.count) return emptyNote();
    const holder = make('div');
    const searchBox = new SearchBox(draw);
    function draw() {
        treeMatches = searchBox.run(state.lines);
        fill(holder, treeTable(bottomUp));
    }
    draw();
    const grain = framesChoice((lines) => {
        remember({ lines, zoom: [] }, true);
        draw();
    });
    return make('section', 'card', make('div', 'toolbar', grain, searchBox.input, searchBox.output), holder);
}
