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
    assert.match(takeComplaints().join(), /Content.Security.Policy/);
    assert.match(html, /content="default-src 'none'; /);
});

test('a page that was cut short says so', async () => {
    const html = readFileSync(writePage(record('plain.hstack', [[1, 'a', 'run', 1, 'f']])));
    for (const length of [2000, html.indexOf('<script') + 1000, html.length - 100]) {
        writeFileSync('cut.html', html.subarray(0, length));
        const page = await load('cut.html');
        assert.match(await page.locator('body').innerText(), /^Opening .* cut short\.$/);
    }
    assert.match(takeComplaints().join(), /JSON/);
});

test('a deadlock shows only for a range in which it held', async () => {
    const rows = [
        [1, 'left', 'run', 10, 'work'],
        [2, 'right', 1, 10, 'take'],
        [1, 'left', 2, 90, 'take'],
        [2, 'right', 'run', 50, 'work'],
        [2, 'right', 1, 40, 'take'],
    ];
    const file = writePage(record('deadlock.hstack', rows));
    await open(file, 'summary?range=0-0.6');
    assert.deepEqual(await rowsOf('Deadlock'), []);
    await open(file, 'summary?range=0.5-0.7');
    assert.deepEqual(await textsOf('.alarm header'), ['Deadlock 2 threads in a cycle, first seen at 605 ms']);
});

test('many processes have their CPU by program, and a filter for one', async () => {
    const rows = [
        [1000, 'make', 'wait', 50, 'reap'],
        [1000, 'make', 'run', 10, 'plan'],
        [2000, 'cc1', 'run', 50, 'parse'],
        [3000, 'cc1', 'run', 30, 'parse'],
        [4000, 'ld', 'run', 10, 'link'],
    ];
    const page = await open(writePage(record('build.hstack', rows)));
    assert.equal((await rowsOf('Programs'))[0], '80.0% cc1 2 processes, 80 snapshots, 800 ms');
    await page.getByLabel('Programs').getByRole('button', { name: 'cc1' }).click();
    await page.reload();
    assert.match((await rowsOf('Hot lines')).join('\n'), /^100\.0% \S+ parse [^\n]*$/);
    assert.deepEqual(await textsOf('.track-name'), ['All threads', 'cc1 2000', 'cc1 3000']);
    await page.keyboard.press('Escape');
    assert.equal((await rowsOf('Programs')).length, 3);
});

test('rows of waits split at their callers, the unusual first, and titles tell processes apart', async () => {
    const locked = ['main', 'serve', 'query', 'run', 'update', 'lock_row', 'sleep_on_lock', 'wait_set'];
    const rows = [
        ...[1000, 2000, 3000].map((tid) => [tid, 'db: idle', 'wait', 50, 'main', 'read_client', 'wait_set']),
        [4000, 'db: UPDATE', 'wait', 50, ...locked],
        [5000, 'db: SELECT', 'run', 50, 'main', 'scan'],
    ];
    await open(writePage(record('titles.hstack', rows)));
    const [first, second] = await rowsOf('Waiting');
    assert.match(first, /^25\.0% \S+ sleep_on_lock .*db: UPDATE \(4000\).*from lock_row, update, run, query/);
    assert.match(second, /^75\.0% \S+ read_client .*3 threads.*process db: idle$/);
    assert.match((await rowsOf('Hot lines'))[0], /process db: SELECT$/);
    assert.equal((await textsOf('.track-name'))[1], 'db: SELECT 5000');
    assert.deepEqual((await textsOf('#facts span')).slice(-2), ['summed RSS 10 MB', 'on db-3']);
});

test('hardware counters give their ratios, and say when they were multiplexed', async () => {
    await open(writePage(record('counters.hstack', [[1, 'a', 'run', 100, 'f']], 'counters')), 'counters');
    const [headings, cells] = [await textsOf('.counters th'), await textsOf('.counters td')];
    assert.deepEqual(
        ['IPC', 'Cache miss %', 'cycles', 'branches'].map((heading) => cells[headings.indexOf(heading)]),
        ['1.50', '25.0', '3,000,000,000', '900,000,000 (counted 50% of the time)'],
    );
});

test('a function low in the list opens in view, and deep rows keep their names on a phone', async () => {
    const chain = Array.from({ length: 30 }, (_, depth) => `a_function_with_a_long_name_${depth}`);
    const page = await open(writePage(record('long.hstack', [[1, 'a', 'run', 9, ...chain]])), 'functions');
    for (const width of [1200, 360]) {
        await page.setViewportSize({ width, height: 500 });
        await page.getByLabel('Functions').locator('tbody button').last().click();
        const { y } = await page.locator('[aria-label=Function] h2').boundingBox();
        assert.ok(y >= 0 && y < 480, `${width}: ${y}`);
    }
    await page.keyboard.press('3');
    const whole = await page
        .locator('.tree .name')
        .evaluateAll(
            (names) =>
                names.filter(
                    (name) =>
                        name.scrollWidth <= name.clientWidth &&
                        name.getBoundingClientRect().right <= innerWidth,
                ).length,
        );
    assert.equal(whole, 30);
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
    assert.deepEqual(await textsOf(':focus'), ['100.0% 100.0% 5000 last scene']);
});
