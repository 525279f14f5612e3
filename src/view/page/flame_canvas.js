// Lays a call tree out as boxes, and paints the rows of them that are in view.
import { freshCanvas, themeValue } from './dom.js';
import { shareChange } from './figures.js';
import { facts, frameModule, frameName } from './profile.js';
import { selection } from './selection.js';

/** @typedef {import('./tree.js').TreeNode} TreeNode */
/** @typedef {{ node: TreeNode, x: number, width: number }} Box */

export const ROW_HEIGHT = 21;
const LEAST_WIDTH = 0.7;
const TEXT_MARGIN = 5;

/**
 * A row of boxes for each depth. Siblings are in order of name, so that they keep their places as filters change.
 * @param {TreeNode} zoomed It and its ancestors take the whole width.
 * @param {number} width
 */
export function layOut(zoomed, width) {
    /** @type {Box[][]} */
    const rows = zoomed.lineage.map((node) => [{ node, x: 0, width }]);
    const scale = width / zoomed.total.weight;
    for (;;) {
        const row = [];
        for (const parent of rows[rows.length - 1]) {
            let x = parent.x;
            for (const node of [...parent.node.children].sort((a, b) => (a.label < b.label ? -1 : 1))) {
                if (node.total.weight * scale >= LEAST_WIDTH)
                    row.push({ node, x, width: node.total.weight * scale });
                x += node.total.weight * scale;
            }
        }
        if (row.length === 0) return rows;
        rows.push(row);
    }
}

/** From 0 to 1, and the same for a name wherever it appears. @param {string} name */
function shadeOf(name) {
    let hash = 0;
    for (let at = 0; at < name.length; at++) hash = Math.imul(hash ^ name.charCodeAt(at), 0x9e3779b1) >>> 7;
    return (hash % 1000) / 1000;
}

/** @param {TreeNode} node @param {boolean} isDark @returns {string | null} Null for the neutral colour. */
function boxColor(node, isDark) {
    /** @type {(hue: number, saturation: number, lightness: number) => string} */
    const color = (hue, saturation, lightness) =>
        isDark
            ? `hsl(${hue} ${saturation * 0.8}% ${26 + lightness / 2}%)`
            : `hsl(${hue} ${saturation}% ${lightness}%)`;
    if (facts.options.diff) {
        const { points, isReal } = shareChange(node.total, selection());
        const strength = Math.min(Math.sqrt(Math.abs(points) / 40), 1);
        return isReal ? color(points > 0 ? 4 : 212, 88, 88 - 22 * strength) : null;
    }
    const module = node.parent && frameModule(node.frame);
    if (!module) return null;
    const shade = shadeOf(frameName(node.frame));
    if (node.total.asleep * 2 > node.total.weight)
        return color(204 + 12 * shade, module.system ? 26 : 70, 84 - 6 * shade);
    return module.system ? color(14 + 28 * shade, 40, 84) : color(14 + 28 * shade, 92, 74 - 6 * shade);
}

/**
 * @param {HTMLCanvasElement} canvas
 * @param {{ rows: Box[][], top: number, zoomed: TreeNode, marked: TreeNode | null }} view
 *     `top` is how far the graph is scrolled.
 * @param {((node: TreeNode) => boolean) | null} matches
 */
export function paintFlame(canvas, { rows, top, zoomed, marked }, matches) {
    const { context, height } = freshCanvas(canvas);
    const isDark = themeValue('color-scheme') === 'dark';
    const [neutral, found, ink, dimInk] = ['--neutral', '--found', '--flame-text', '--text'].map(themeValue);
    context.font = `12px ${themeValue('--mono')}`;
    context.textBaseline = 'middle';
    const letterWidth = context.measureText('0').width;

    const end = Math.min(rows.length, Math.ceil((top + height) / ROW_HEIGHT));
    for (let depth = Math.floor(top / ROW_HEIGHT); depth < end; depth++) {
        const y = depth * ROW_HEIGHT - top;
        for (const { node, x, width } of rows[depth]) {
            const isFound = matches?.(node);
            const inner = width > 3 ? width - 1 : width;
            const isDim = !isFound && (matches || depth < zoomed.depth);
            context.globalAlpha = !isDim ? 1 : isDark ? 0.3 : 0.5;
            context.fillStyle = isFound ? found : (boxColor(node, isDark) ?? neutral);
            context.beginPath();
            context.roundRect(x, y, inner, ROW_HEIGHT - 1, width > 8 ? 3 : 0);
            context.fill();

            const { label } = node;
            const room = Math.floor((width - 2 * TEXT_MARGIN) / letterWidth);
            const text = label.length > room ? `${label.slice(0, room - 1)}…` : label;
            context.globalAlpha = 1;
            context.fillStyle = context.strokeStyle = isDim ? dimInk : ink;
            if (room >= 3)
                context.fillText(text, x + TEXT_MARGIN, y + ROW_HEIGHT / 2, width - 2 * TEXT_MARGIN);
            context.lineWidth = 2;
            if (node === marked) context.strokeRect(x + 1, y + 1, Math.max(inner - 2, 0), ROW_HEIGHT - 3);
        }
    }
}
