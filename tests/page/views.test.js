// Each part of the page, on a profile whose every figure is known.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import {
    colorAt,
    flameColor,
    flameSpot,
    flameTooltip,
    open,
    record,
    rowsOf,
    test,
    textsOf,
    writePage,
} from './support.js';

writeFileSync(
    'scene.c',
    `const char *password = "not sampled";
int parse(char *text)
{
    int length = strlen(text);
    return length;
}
void cold(void) { never_sampled(); }
int walk(int depth)
{
    if (depth)
        return step(depth);
    return spin();
}
int main(void)
{
    parse(line);
    walk(3);
}
`,
);

const [main, walk] = ['main|17|14', 'walk|11|8'];
// Two threads for a second each. The first parses for 0.6 s; the second waits until 0.8 s.
const rows = (parsing) => [
    [100, 'server', 'run', parsing, 'main|16|14', 'parse|4|2', 'libc:strlen'],
    [100, 'server', 'run', 100 - parsing, main, walk, 'step', walk, 'step', 'walk|12|8'],
    [101, 'worker', 'wait', 80, 'work', 'take_job', 'libc:futex_wait'],
    [101, 'worker', 'run', 20, '?', 'jit'],
];
const run = record('run.hstack', rows(60));
const file = writePage(run);

test('the summary leads with the program’s own hot lines', async () => {
    await open(file);
    assert.deepEqual(await textsOf('#panel h2'), ['Hot lines', 'Waiting', 'About this profile']);
    assert.deepEqual(await rowsOf('Hot lines'), [
        '50.0% ±8.8 parse scene.c:4 int length = strlen(text); in strlen (libc.so.6)from main (scene.c:16)',
        '33.3% ±8.8 walk scene.c:12 return spin(); from step (scene)',
        '16.7% ±7.7 jit scene',
    ]);
    assert.deepEqual(await rowsOf('Waiting'), [
        '100.0% ±4.6 take_job scene worker (101), waiting on condition variable worker',
    ]);
    assert.match((await textsOf('#panel dl'))[0], /10\.0% are incomplete.*part that was copied.*every 10 ms/);
});

test('the flame graph has true widths, and zooms and searches', async () => {
    const page = await open(file, 'flame');
    assert.match(await flameTooltip(0.09, 1), /^\[incomplete\] 10\.0%/);
    assert.match(await flameTooltip(0.11, 1), /^main scene\.c 50\.0% \(100 snapshots, 1 s\)/);
    assert.match(await flameTooltip(0.61, 1), /^work .* waiting$/);
    const [busy, waiting] = [await flameColor(0.5, 1), await flameColor(0.9, 1)];
    assert.ok(busy[0] > busy[2] && waiting[2] > waiting[0]);

    await page.mouse.click(...(await flameSpot(0.5, 2)));
    assert.match(await flameTooltip(0.01, 3), /^step scene 20\.0%/);
    await page.getByRole('button', { name: 'Reset zoom' }).click();

    for (const [query, found] of [
        ['WALK', '20.0% match'],
        ['/^(parse|jit)$/', '40.0% match'],
        ['/(/', 'no match'],
    ]) {
        await page.getByRole('searchbox').fill(query);
        assert.deepEqual(await textsOf('output'), [found]);
    }
    await page.getByRole('button', { name: 'Bottom up' }).click();
    assert.match(await flameTooltip(0.6, 1), /^strlen libc\.so\.6 30\.0%/);
    await page.getByRole('button', { name: 'Lines' }).click();
    assert.match(await flameTooltip(0.6, 2), /^parse \(scene\.c:4\)/);
});

test('the tables count a snapshot once under recursion', async () => {
    const page = await open(file, 'functions');
    await page.getByRole('button', { name: 'walk' }).click();
    assert.ok((await rowsOf('Functions')).includes('20.0% 20.0% walk scene.c'));
    assert.deepEqual((await rowsOf('Callers')).sort(), ['20.0% main scene.c', '20.0% step scene']);
    assert.deepEqual(await rowsOf('Callees'), ['20.0% step scene']);

    await page.keyboard.press('3');
    assert.deepEqual(await textsOf('.tree tbody tr'), [
        '50.0% main scene.c',
        '30.0% parse scene.c',
        '30.0% 30.0% strlen libc.so.6',
        '20.0% walk scene.c',
        '40.0% work scene',
        '10.0% [incomplete]',
    ]);
    await page.keyboard.press('4');
    assert.deepEqual(await textsOf('.tree tbody tr'), [
        '40.0% futex_wait libc.so.6',
        '40.0% take_job scene',
        '40.0% work scene',
        '30.0% strlen libc.so.6',
        '20.0% walk scene.c',
        '10.0% jit scene',
    ]);
});

test('the source is that of the sampled functions and no more, with each line’s share', async () => {
    const page = await open(file);
    await page.getByRole('button', { name: 'scene.c:12' }).click();
    assert.deepEqual(await rowsOf('walk'), [
        '8 int walk(int depth)',
        '9 {',
        '10 if (depth)',
        '20.0% 11 return step(depth);',
        '20.0% 20.0% 12 return spin();',
        '13 }',
    ]);
    assert.match((await textsOf('.source .current'))[0], /return spin/);
    assert.doesNotMatch(readFileSync(file, 'utf8'), /not sampled|never_sampled/);
});

test('a line far from its function’s declaration brings nothing between them along', async () => {
    const stray = writePage(record('stray.hstack', [[1, 'a', 'run', 1, 'included|12|2', 'undeclared|16']]));
    await open(stray, 'source');
    assert.deepEqual(await rowsOf('included'), ['100.0% 12 return spin();']);
    assert.deepEqual(await rowsOf('undeclared'), ['100.0% 100.0% 16 parse(line);']);
    assert.doesNotMatch(readFileSync(stray, 'utf8'), /never_sampled|int length/);
});

test('--no-source leaves all source text out', async () => {
    const bare = writePage(run, '--no-source');
    assert.match(readFileSync(file, 'utf8'), /return spin/);
    assert.doesNotMatch(readFileSync(bare, 'utf8'), /return spin/);
    await open(bare);
    assert.ok(!(await textsOf('[role=tab]')).includes('Source'));
    assert.match((await rowsOf('Hot lines'))[1], /walk scene\.c:12 from/);
});

test('a range, a thread and a state each filter the rest', async () => {
    const page = await open(file, 'bottom-up');
    const roots = () => textsOf('.tree [aria-level="1"]');
    const worker = '.track:has([title^=worker]) canvas';
    assert.notDeepEqual(await colorAt(worker, 0.5, 8), await colorAt(worker, 0.9, 8));

    const box = await page.locator(worker).boundingBox();
    await page.mouse.move(box.x + 0.5 * box.width, box.y + 5);
    await page.mouse.down();
    await page.mouse.move(box.x + box.width + 10, box.y + 5);
    await page.mouse.up();
    assert.deepEqual(await roots(), [
        '40.0% walk scene.c',
        '30.0% futex_wait libc.so.6',
        '20.0% jit scene',
        '10.0% strlen libc.so.6',
    ]);
    await page.getByRole('button', { name: 'Zoom to range' }).click();
    assert.notDeepEqual(await colorAt(worker, 0.5, 8), await colorAt(worker, 0.7, 8));
    await page.getByRole('button', { name: 'worker 101' }).click();
    assert.deepEqual(await roots(), ['60.0% futex_wait libc.so.6', '40.0% jit scene']);
    await page.getByRole('button', { name: 'On CPU' }).click();
    assert.deepEqual(await roots(), ['100.0% jit scene']);
    await page.keyboard.press('7');
    assert.match((await rowsOf('Counters')).join('\n'), /^101 worker 20\.0 [^\n]*$/);
    await page.keyboard.press('Escape');
    assert.match((await rowsOf('Counters')).join('\n'), /^All threads .*\n100 server 100\.0 .*\n101 worker/);
});

test('--off-cpu and --lines choose what the page opens with', async () => {
    await open(writePage(run, '--off-cpu'));
    assert.deepEqual(await textsOf('#panel h2'), ['Waiting', 'About this profile']);
    await open(writePage(run, '--lines', '--on-cpu'), 'flame');
    assert.match(await flameTooltip(0.5, 1), /^main \(scene\.c:16\) scene\.c 50\.0%/);
});

test('the keyboard reaches frames, rows, threads and a range', async () => {
    const page = await open(file);
    const press = async (...keys) => {
        for (const key of keys) await page.keyboard.press(key);
    };
    await press('2', 'ArrowDown', 'ArrowDown', 'ArrowRight', 'Enter');
    assert.match((await textsOf('.flame-status'))[0], /^walk /);
    assert.match(await flameTooltip(0.01, 2), /^walk /);
    await press('Escape', '/', 'j', 'i', 't');
    assert.deepEqual(await textsOf('output'), ['10.0% match']);

    await press('Enter', '3', 'ArrowDown', 'ArrowLeft', 'ArrowDown', '*');
    assert.deepEqual(await textsOf(':focus'), ['20.0% 20.0% walk scene.c']);
    await press('ArrowLeft', 'Enter');
    assert.deepEqual(await textsOf('[aria-label=Function] h2'), ['step']);

    await page.getByLabel('From, in seconds').fill('0.9');
    await press('Enter');
    await page.getByRole('button', { name: 'server 100' }).focus();
    await press('ArrowDown', 'Enter');
    assert.deepEqual(await textsOf('#filters > *'), ['worker (101)', '100 ms from 900 ms', '10 snapshots']);
});

test('the theme follows the system and the switch, and a phone needs no sideways scrolling', async () => {
    const page = await open(file, 'flame');
    const light = await flameColor(0.5, 0);
    await page.emulateMedia({ colorScheme: 'dark' });
    await page.waitForSelector('[data-theme=dark]');
    assert.ok((await flameColor(0.5, 0))[0] < light[0] - 50);
    await page.keyboard.press('t');
    assert.deepEqual(await flameColor(0.5, 0), light);
    await page.emulateMedia({ colorScheme: 'light' });

    await page.setViewportSize({ width: 360, height: 700 });
    for (const key of '1234567') {
        await page.keyboard.press(key);
        assert.ok(
            await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth),
            `tab ${key}`,
        );
    }
});

test('--diff marks only changes beyond the sampling error, and lists what is gone', async () => {
    const before = record('before.hstack', [...rows(99), [102, 'old', 'run', 30, 'removed']]);
    const page = await open(writePage(run, '--diff', before, '--on-cpu'));
    assert.deepEqual(await rowsOf('Changes'), ['+32.7 0.7% 33.3% walk', '−20.0 20.0% 0.0% removed']);
    await page.keyboard.press('2');
    assert.match(await flameTooltip(0.9, 2), /^walk .* was 0\.7%: \+32\.7 points$/);
    assert.match(await flameTooltip(0.5, 2), /^parse .* was 66\.0%: within the sampling error$/);
    const [grown, same] = [await flameColor(0.9, 2), await flameColor(0.5, 2)];
    assert.ok(grown[0] - grown[2] > 80 && Math.abs(same[0] - same[2]) < 20);
});
