// Builds elements. The target's text only ever becomes text nodes and attribute values, never markup.

/** @typedef {Node | string | false | null | undefined} Content */
/** @typedef {Record<string, string | number | boolean | undefined>} Attributes */

/** @param {Content[]} contents */
function present(contents) {
    return contents.flatMap((content) => (content ? [content] : []));
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Attributes} attributes A string is the class.
 * @param {Content[]} contents
 */
export function make(tag, attributes = {}, ...contents) {
    const element = document.createElement(tag);
    for (const [name, value] of Object.entries(
        typeof attributes === 'string' ? { class: attributes } : attributes,
    ))
        if (value !== undefined && value !== '') element.setAttribute(name, String(value));
    element.append(...present(contents));
    return element;
}

/** @param {Element} element @param {Content[]} contents */
export function fill(element, ...contents) {
    element.replaceChildren(...present(contents));
}

/** @param {string} id */
export function byId(id) {
    return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {string | Attributes} attributes
 * @param {(event: MouseEvent) => void} action
 * @param {Content[]} contents
 */
export function button(attributes, action, ...contents) {
    const element = make('button', attributes, ...contents);
    element.addEventListener('click', action);
    return element;
}

/**
 * A row of buttons, of which one is pressed.
 * @template {string | boolean} Value
 * @param {string} label
 * @param {[Value, string][]} choices
 * @param {Value} chosen
 * @param {(value: Value) => void} choose
 */
export function choice(label, choices, chosen, choose) {
    const buttons = choices.map(([value, text], index) =>
        button(
            { 'aria-pressed': value === chosen },
            () => {
                buttons.forEach((other, otherIndex) =>
                    other.setAttribute('aria-pressed', String(index === otherIndex)),
                );
                choose(value);
            },
            text,
        ),
    );
    return make('div', { class: 'choice', role: 'group', 'aria-label': label }, ...buttons);
}

/**
 * Appends the first items, and returns a button that appends more, so that a long list opens quickly.
 * @template Item
 * @param {HTMLElement} list
 * @param {Item[]} items
 * @param {(item: Item) => Node} render
 * @param {number} first
 */
export function paged(list, items, render, first) {
    let shown = 0;
    const more = button('more', () => show(Math.min(Math.max(shown * 2, 20), 2000)));
    /** @param {number} count */
    function show(count) {
        list.append(...items.slice(shown, (shown += count)).map(render));
        more.textContent = `Show more (${(items.length - shown).toLocaleString('en')} left)`;
        more.hidden = shown >= items.length;
    }
    show(first);
    return more;
}

/**
 * Makes a list one stop for the Tab key, with the arrow keys moving among its items.
 * @param {HTMLElement} list
 * @param {string} selector Finds the items.
 * @param {string[]} keys Back and forth.
 */
export function arrowKeys(list, selector, keys = ['ArrowUp', 'ArrowDown']) {
    const items = () => /** @type {HTMLElement[]} */ ([...list.querySelectorAll(selector)]);
    items()[0]?.setAttribute('tabindex', '0');
    list.addEventListener('focusin', ({ target }) => {
        if (!(target instanceof HTMLElement) || !target.matches(selector)) return;
        for (const item of list.querySelectorAll('[tabindex="0"]')) item.setAttribute('tabindex', '-1');
        target.tabIndex = 0;
    });
    list.addEventListener('keydown', (event) => {
        const all = items();
        const at = all.findIndex((item) => item === event.target);
        const to = { [keys[0]]: at - 1, [keys[1]]: at + 1, Home: 0, End: all.length - 1 }[event.key];
        if (at < 0 || to === undefined) return;
        event.preventDefault();
        all[to]?.focus();
    });
}

/**
 * Sets a custom property. The page's policy forbids `style` attributes, but not this.
 * @template {HTMLElement} Styled
 * @param {Styled} element
 * @param {string} name
 * @param {number} value
 */
export function styled(element, name, value) {
    element.style.setProperty(name, value.toFixed(4));
    return element;
}

/** @param {string} title @param {Content} remark @param {Content[]} contents */
export function card(title, remark, ...contents) {
    const heading = make('header', {}, make('h2', {}, title), remark && make('span', 'muted', remark));
    return make('section', { class: 'card', 'aria-label': title }, heading, ...contents);
}

/**
 * @param {string[]} numeric Headings of the columns of figures. A phone has no room for those of "Before".
 * @param {string[]} textual Headings of those that follow.
 */
export function tableHead(numeric, textual) {
    const cells = [
        ...numeric.map((text) => make('th', text.startsWith('Before') ? 'figure spare' : 'figure', text)),
        ...textual.map((text) => make('th', {}, text)),
    ];
    return make('thead', {}, make('tr', {}, ...cells));
}

/** @param {string} text */
export function emptyNote(text = 'No snapshots match the filters.') {
    return make('p', 'empty', text);
}

/**
 * Gives the canvas as many pixels as the screen has there, and clears it.
 * @param {HTMLCanvasElement} canvas
 */
export function freshCanvas(canvas) {
    const { clientWidth: width, clientHeight: height } = canvas;
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext('2d'));
    context.scale(devicePixelRatio, devicePixelRatio);
    return { context, width, height };
}

/** @param {string} name A custom property of the theme. */
export function themeValue(name) {
    return getComputedStyle(document.documentElement).getPropertyValue(name).trim();
}
