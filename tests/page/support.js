// What the page's tests share. They run in a folder of their own, with hstack on the path.
import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { resolve } from 'node:path';
import { test as nodeTest } from 'node:test';
import { pathToFileURL } from 'node:url';
import { launchBrowser } from './browser.js';

const browser = await launchBrowser();
const page = await browser.newPage();
page.setDefaultTimeout(30_000);

/** No test passes if its page threw, broke its security policy, or asked for anything but itself. */
const complaints = [];
page.on('pageerror', (error) => complaints.push(error.stack));
page.on('console', (message) => message.type() === 'error' && complaints.push(message.text()));
page.on('request', (request) => request.isNavigationRequest() || complaints.push(request.url()));

let unfinished = 0;

/** Node 18 runs a file's `after` hook only when nothing is left open, so the last test closes the browser. */
export function test(name, check) {
    unfinished++;
    nodeTest(name, async () => {
        try {
            await check();
            assert.deepEqual(complaints, []);
        } finally {
            takeComplaints();
            if (--unfinished === 0) await browser.close();
        }
    });
}

export function takeComplaints() {
    return complaints.splice(0);
}

export function hstack(...words) {
    return execFileSync('hstack', words, { encoding: 'utf8', maxBuffer: 1 << 30 });
}

/** Rows are as scene.c describes them. Each letter of theirs becomes one byte. */
export function record(name, rows, ...kind) {
    const input = Buffer.from(rows.map((row) => `${row.join('\t')}\n`).join(''), 'latin1');
    writeFileSync(name, execFileSync(`${process.env.BUILD}/scene`, kind, { input, maxBuffer: 1 << 30 }));
    return name;
}

let pageCount = 0;

export function writePage(...words) {
    const file = `${++pageCount}.html`;
    hstack('-o', file, ...words);
    return file;
}

export async function load(file, tab = '') {
    await page.setViewportSize({ width: 1200, height: 800 });
    await page.goto('about:blank');
    await page.goto(`${pathToFileURL(resolve(file))}#${tab}`);
    return page;
}

export async function open(file, tab = '') {
    await load(file, tab);
    assert.deepEqual(complaints, []);
    return page;
}

export function textsOf(selector) {
    return page
        .locator(selector)
        .evaluateAll((all) => all.map((one) => one.innerText.replace(/\s+/g, ' ').trim()));
}

export function rowsOf(card) {
    return textsOf(`[aria-label="${card}"] :is(li, tbody tr)`);
}

/** Shows each tab in turn, and gives their texts. */
export async function everyTab() {
    const texts = {};
    for (const tab of await page.getByRole('tab').all()) {
        await tab.dispatchEvent('click');
        texts[await tab.textContent()] = await page.locator('#panel').textContent();
    }
    return texts;
}

const FLAME_ROW = 21;

/** The spot at a fraction of the flame graph's width, in the middle of a row. */
export async function flameSpot(fraction, depth) {
    const box = await page.locator('.flame canvas').boundingBox();
    return [box.x + fraction * box.width, box.y + (depth + 0.5) * FLAME_ROW];
}

export async function flameTooltip(fraction, depth) {
    await page.mouse.move(...(await flameSpot(fraction, depth)));
    return (await textsOf('.tooltip:visible'))[0];
}

/** Waits for the canvas to be drawn there, and gives [red, green, blue]. */
export async function colorAt(selector, x, y) {
    const read = ([wanted, fraction, top]) => {
        const canvas = document.querySelector(wanted);
        const { data } = canvas.getContext('2d').getImageData(fraction * canvas.width, top, 1, 1);
        return data[3] > 0 && [...data.slice(0, 3)];
    };
    return (await page.waitForFunction(read, [selector, x, y])).jsonValue();
}

export function flameColor(fraction, depth) {
    return colorAt('.flame canvas', fraction, depth * FLAME_ROW + 1);
}

/** The highest level that an opaque pixel in a row of the flame graph has in all three channels. */
export function brightestInFlame(depth) {
    return page.locator('.flame canvas').evaluate(
        (canvas, [top, height]) => {
            const { data } = canvas.getContext('2d').getImageData(0, top, canvas.width, height);
            let brightest = 0;
            for (let at = 0; at < data.length; at += 4)
                if (data[at + 3] > 200) brightest = Math.max(brightest, Math.min(...data.slice(at, at + 3)));
            return brightest;
        },
        [depth * FLAME_ROW, FLAME_ROW],
    );
}

/** Returns once the page has followed. */
export function goBack() {
    return page.evaluate(
        () =>
            new Promise((done) => {
                addEventListener('hashchange', () => done(), { once: true });
                history.back();
            }),
    );
}

export function fitsWidth() {
    return page.evaluate(() => document.documentElement.scrollWidth <= document.documentElement.clientWidth);
}
