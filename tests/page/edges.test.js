// Hostile, empty, unusual and large profiles.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import {
    everyTab,
    flameTooltip,
    load,
    open,
    record,
    rowsOf,
    takeComplaints,
    test,
    textsOf,
    writePage,
} from './support.js';

test('hostile names and source stay text', async () => {
    const markup = '</script><img/src=x/onerror=alert(1)><!--<script>"\'&amp;\\;';
    const [name, shown] = [`${markup}\xff\x1b`, `${markup}\\xff\\x1b`];
    writeFileSync('scene.c', Buffer.from(`\r\n\t${name}\r\n`, 'latin1'));
    const rows = [
        [1, name, 'run', 5, '__proto__', `${name}|2|1`],
        [2, name, 'wait', 5, name],
    ];
    const page = await open(writePage(record('hostile.hstack', rows)));
    assert.equal(await page.title(), `${shown} – hstack`);
    assert.deepEqual(await textsOf('.hot code'), [shown]);
    for (const [tab, text] of Object.entries(await everyTab()))
        assert.ok(tab === 'Flame graph' || text.includes(shown), tab);
    await page.keyboard.press('2');
    assert.ok((await flameTooltip(0.25, 1)).startsWith(shown));
    assert.equal(await page.locator('img').count(), 0);
});

test('the security policy stops scripts that are not the page’s own', async () => {
    const html = readFileSync(writePage(record('plain.hstack', [[1, 'a', 'run', 1, 'f']])), 'utf8');
    writeFileSync('injected.html', html.replace('</body>', '<script>window.injected = true</script>'));
    const page = await load('injected.html');
    assert.equal(await page.evaluate(() => window.injected), undefined);
    assert.match(takeComplaints().join(), /Content Security Policy/);
    assert.match(html, /content="default-src 'none'; /);
});

test('a page that was cut short says so', async () => {
    const html = readFileSync(writePage(record('plain.hstack', [[1, 'a', 'run', 1, 'f']])));
    writeFileSync('cut.html', html.subarray(0, -100));
    const page = await load('cut.html');
    assert.match(await page.locator('body').innerText(), /^Opening .* cut short\.$/);
    assert.match(takeComplaints().join(), /JSON/);
});

test('unsampled time is a row with its cause, and ended tasks are no thread', async () => {
    const rows = [
        [1, 'app', 'run', 30, 'main', 'work'],
        [0, '[short-lived]', 'run', 70, '!'],
    ];
    const page = await open(writePage(record('unsampled.hstack', rows)));
    assert.match((await textsOf('.hot li'))[0], /70\.0%.*\[unsampled\].*run with sudo/s);
    const text = await page.locator('body').innerText();
    assert.ok((await textsOf('#facts span')).includes('1 thread'));
    assert.match(text, /All 30 are complete/);
    assert.doesNotMatch(text, /\[short-lived\] \(?(0|null)/);
});

test('an empty profile has every tab', async () => {
    await open(writePage(record('empty.hstack', [])));
    const texts = await everyTab();
    assert.match(texts.Summary, /No snapshot found/);
    assert.match(texts['Flame graph'], /No snapshots/);
});

test('a single snapshot counts threads, and has no timeline and no margins', async () => {
    const rows = [
        [1, 'a', 'run', 1, 'main', 'f'],
        [2, 'b', 'wait', 1, 'g'],
        [3, 'c', 'wait', 1, '?'],
    ];
    const page = await open(writePage(record('single.hstack', rows, 'single')));
    assert.match((await rowsOf('Hot lines'))[0], /^1 of 1 f /);
    assert.ok(await page.locator('#timeline').isHidden());
    await everyTab();
    await page.keyboard.press('2');
    assert.match(await flameTooltip(0.1, 1), /^\[incomplete\] 33\.3% \(1 thread\)/);
});

test('sampled events are named, and processes stand apart', async () => {
    const rows = [
        [1, 'a', 'run', 3, 'main'],
        [1001, 'b', 'run', 1, 'main'],
    ];
    await open(writePage(record('events.hstack', rows, 'page-faults')), 'flame');
    assert.match(await flameTooltip(0.9, 1), /^b 25\.0% \(1 sample, 10,000,000 page-faults\)/);
    const texts = await everyTab();
    assert.match(texts.Summary, /Sampled on page-faults/);
    assert.match(texts.Counters, /CPU and counters n\/a/);
});

test('threads that share stacks keep their own snapshots, and namesakes are not passed off as one', async () => {
    const rows = [
        [1, 'a', 'run', 10, 'first', 'init'],
        [1, 'a', 'run', 30, 'second', 'libc:init'],
        [2, 'b', 'run', 25, 'first', 'init'],
        [2, 'b', 'run', 15, 'third'],
    ];
    const page = await open(writePage(record('shared.hstack', rows)), 'bottom-up');
    const roots = () => textsOf('.tree [aria-level="1"]');
    assert.deepEqual(await roots(), ['81.3% init scene and elsewhere', '18.8% third scene']);
    await page.locator('[title="b (2)"]').click();
    assert.deepEqual(await roots(), ['62.5% init scene', '37.5% third scene']);
});

test('the last of 1,000 threads can be selected', async () => {
    const rows = Array.from({ length: 1000 }, (_, tid) => [
        1000 + tid,
        `t${tid}`,
        'run',
        5,
        'main',
        `job${tid}`,
    ]);
    const page = await open(writePage(record('threads.hstack', rows)));
    await everyTab();
    const more = page.locator('#tracks .more');
    while (await more.isVisible()) await more.dispatchEvent('click');
    await page.locator('[title="t999 (1999)"]').click();
    await page.keyboard.press('1');
    assert.match((await rowsOf('Hot lines')).join('\n'), /^100\.0% \S+ job999 [^\n]*$/);
});

test('the end of a stack of 5,000 frames can be reached', async () => {
    const chain = Array.from({ length: 4999 }, (_, depth) => (depth % 2 ? 'ping' : 'pong'));
    const page = await open(writePage(record('deep.hstack', [[1, 'a', 'run', 9, ...chain, 'last']])));
    await everyTab();
    await page.keyboard.press('2');
    await page.waitForFunction(() => document.querySelector('.flame').offsetHeight > 5000);
    await page.evaluate(() => scrollTo(0, document.body.scrollHeight));
    const box = await page.locator('.flame').boundingBox();
    await page.mouse.move(300, box.y + box.height - 10);
    assert.match((await textsOf('.tooltip'))[0], /^last scene 100\.0%/);
    await page.keyboard.press('3');
    await page.keyboard.press('*');
    assert.deepEqual(await textsOf(':focus'), ['100.0% 100.0% 5000last scene']);
});
