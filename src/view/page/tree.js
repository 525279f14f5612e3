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

    /** Heaviest first. Those that only the baseline has are left out. */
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
        this.#paths = [];
        return [...children.values()]
            .filter((child) => child.total.count)
            .sort((a, b) => b.total.weight - a.total.weight);
    }

    /** From the root down to this node. */
    get lineage() {
        const nodes = [];
        for (let node = /** @type {TreeNode | null} */ (this); node; node = node.parent) nodes.push(node);
        return nodes.reverse();
    }

    /**
     * The node of this tree that has the other's labels, or as many of them as there are.
     * @param {TreeNode} other
     */
    findLike(other) {
        /** @type {TreeNode} */
        let node = this;
        for (const { label } of other.lineage.slice(1)) {
            const child = node.children.find((candidate) => candidate.label === label);
            if (!child) break;
            node = child;
        }
        return node;
    }
}
