// Call trees of the selection. A node works out its children only when they are wanted.
import { Namesakes } from './namesakes.js';
import { facts, frames, NONE, ROOT, stacks } from './profile.js';
import { addAmount, noAmount, selection } from './selection.js';

/** @typedef {{ bottomUp: boolean, lines: boolean }} TreeShape */

export class TreeNode extends Namesakes {
    total = noAmount();
    /** Top-down, the weight that ends here. */
    selfWeight = 0;
    /** @type {number[]} Pairs: where a path has got to, and the stack whose amount it carries. */
    #paths = [];
    /** @type {TreeNode[] | null} */
    #children = null;

    /**
     * @param {TreeShape} shape
     * @param {TreeNode | null} parent
     */
    constructor(shape, parent = null) {
        super();
        this.shape = shape;
        this.parent = parent;
        /** @type {number} */
        this.depth = parent ? parent.depth + 1 : 0;
        if (!parent) {
            this.total = selection().whole;
            this.#paths = [ROOT, ROOT];
        }
    }

    get label() {
        return this.parent ? facts.texts[this.#labels[this.frame]] : 'all';
    }

    get #labels() {
        return this.shape.lines ? frames.lineName : frames.name;
    }

    /** Heaviest first. Those that only the baseline has come last, with no weight. */
    get children() {
        return (this.#children ??= this.#grow());
    }

    /** @param {(at: number, carried: number) => void} visit */
    #extendPaths(visit) {
        if (this.shape.bottomUp && !this.parent) {
            for (let stack = ROOT + 1; stack < stacks.length; stack++) visit(stack, stack);
            return;
        }
        for (let index = 0; index < this.#paths.length; index += 2) {
            const at = this.#paths[index];
            if (!this.shape.bottomUp) {
                for (let child = stacks.firstChild[at]; child !== NONE; child = stacks.nextSibling[child])
                    visit(child, child);
            } else if (stacks.parent[at] !== ROOT) {
                visit(stacks.parent[at], this.#paths[index + 1]);
            }
        }
    }

    #grow() {
        const { self, total } = selection();
        const amounts = this.shape.bottomUp ? self : total;
        const labels = this.#labels;
        /** @type {Map<number, TreeNode>} */
        const children = new Map();
        this.#extendPaths((at, carried) => {
            if (!amounts.count[carried] && !amounts.baseCount[carried]) return;
            const frame = stacks.frame[at];
            let child = children.get(labels[frame]);
            if (!child) children.set(labels[frame], (child = new TreeNode(this.shape, this)));
            child.add(frame, amounts.weight[carried]);
            addAmount(child.total, amounts, carried);
            child.selfWeight += self.weight[carried];
            child.#paths.push(at, carried);
        });
        return [...children.values()].sort(
            (a, b) => b.total.weight - a.total.weight || b.total.baseWeight - a.total.baseWeight,
        );
    }

    /** This node's part of a quantity that is given by stack. @param {{ self: Float64Array, total: Float64Array }} values */
    sumOf({ self, total }) {
        const values = this.shape.bottomUp && this.parent ? self : total;
        let sum = 0;
        for (let index = 1; index < this.#paths.length; index += 2) sum += values[this.#paths[index]];
        return sum;
    }

    /** From the root down to this node. */
    get lineage() {
        const nodes = [];
        for (let node = /** @type {TreeNode | null} */ (this); node; node = node.parent) nodes.push(node);
        return nodes.reverse();
    }

    /**
     * The sampled node that these labels lead to, or as many of them as there are.
     * @param {string[]} labels
     */
    find(labels) {
        /** @type {TreeNode} */
        let node = this;
        for (const label of labels) {
            const child = node.children.find((candidate) => candidate.label === label);
            if (!child?.total.count) break;
            node = child;
        }
        return node;
    }
}
