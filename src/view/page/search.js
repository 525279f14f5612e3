// The search that the flame graph, the trees and the list of functions share.
import { remember } from './address.js';
import { make } from './dom.js';
import { percentText, share } from './figures.js';
import { facts, frames, ROOT, stacks } from './profile.js';
import { selection, withDescendants } from './selection.js';
import { state } from './state.js';

/**
 * Plain text matches anywhere, in any case; `/text/` is a regular expression.
 * @param {string} query
 * @returns {(text: string) => boolean}
 * @throws {SyntaxError}
 */
function matcher(query) {
    const pattern = /^\/.+\/$/.test(query) && new RegExp(query.slice(1, -1));
    return (text) => (pattern ? pattern.test(text) : text.toLowerCase().includes(query.toLowerCase()));
}

/** The frames that match, and the snapshots whose stacks have one. */
export class Matches {
    /** @param {(text: string) => boolean} isMatch @param {boolean} lines */
    constructor(isMatch, lines) {
        const matchingTexts = facts.texts.map(isMatch);
        const labels = lines ? frames.lineName : frames.name;
        /** @type {(frame: number) => boolean} */
        this.hasFrame = (frame) => matchingTexts[labels[frame]];

        const inStack = new Uint8Array(stacks.length);
        for (let stack = ROOT + 1; stack < stacks.length; stack++)
            inStack[stack] = inStack[stacks.parent[stack]] || Number(this.hasFrame(stacks.frame[stack]));
        /** @param {Float64Array} values */
        const matching = (values) => {
            const self = values.map((value, stack) => value * inStack[stack]);
            return { self, total: withDescendants(self) };
        };
        const { weight, count, baseCount } = selection().self;
        this.weights = matching(weight);
        /** The baseline's snapshots count too. */
        this.counts = matching(count.map((value, stack) => value + baseCount[stack]));
    }

    /** @param {import('./tree.js').TreeNode} [zoomed] */
    text(zoomed) {
        if (!this.counts.total[ROOT]) return 'no match';
        const text = `${percentText(share(this.weights.total[ROOT], selection().whole.weight))} match`;
        if (!zoomed?.parent) return text;
        const inZoom = share(zoomed.sumOf(this.weights), zoomed.total.weight);
        return `${text} in all, ${percentText(inZoom)} of the zoomed frame`;
    }
}

export class SearchBox {
    input = make('input', {
        type: 'search',
        placeholder: 'Search: text or /regex/',
        'aria-label': 'Search: text or /regex/',
        value: state.search,
        spellcheck: false,
    });
    output = make('output', 'muted');
    /** @type {Matches | null} Null while the query is empty or malformed. */
    matches = null;

    /** @param {() => void} redraw */
    constructor(redraw) {
        this.input.addEventListener('input', () => {
            remember({ search: this.input.value });
            redraw();
        });
    }

    /** @param {boolean} lines Whether to search the labels with lines. */
    run(lines) {
        const query = state.search.trim();
        let problem = '';
        try {
            this.matches = query ? new Matches(matcher(query), lines) : null;
        } catch (error) {
            if (!(error instanceof SyntaxError)) throw error;
            this.matches = null;
            problem = `bad regular expression: ${error.message.replace(/^.*: /, '').toLowerCase()}`;
        }
        this.input.setAttribute('aria-invalid', String(problem !== ''));
        this.output.value = problem || (this.matches?.text() ?? '');
        return this.matches;
    }
}
