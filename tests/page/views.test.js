// Each part of the page, on a profile whose every figure is known.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { isFirefox } from './browser.js';
import {
    brightestInFlame,
    colorAt,
    fitsWidth,
    flameColor,
    flameSpot,
    flameTooltip,
    goBack,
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
        ['walk ', '20.0% match'],
        ['nothing', 'no match'],
        ['/(/', `bad regular expression: unterminated ${isFirefox ? 'parenthetical' : 'group'}`],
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
        '33.3% 11 return step(depth);',
        '33.3% 33.3% 12 return spin();',
        '13 }',
    ]);
    assert.match((await textsOf('.source .current'))[0], /return spin/);
    assert.doesNotMatch(readFileSync(file, 'utf8'), /not sampled|never_sampled/);
});

test('a line has the same share in the summary and in the source, where the CPU comes first', async () => {
    const sleepy = writePage(
        record('sleepy.hstack', [...rows(60), [102, 'idle', 'wait', 320, main, 'libc:pause']]),
    );
    const page = await open(sleepy, 'source');
    assert.deepEqual(await textsOf('#panel h2'), ['parse', 'walk', 'main']);
    await page.keyboard.press('1');
    assert.match((await rowsOf('Hot lines'))[0], /^50\.0% \S+ parse scene\.c:4/);
    await page.getByRole('button', { name: 'scene.c:4' }).click();
    assert.match((await textsOf('.source .current'))[0], /^50\.0% 50\.0% 4 /);
    assert.deepEqual(await textsOf('#filters'), ['100% is 120 snapshots, 1.2 s, on CPU']);
    assert.deepEqual(await textsOf('#states [aria-pressed=true]'), ['On CPU']);

    await goBack();
    assert.match((await rowsOf('Waiting'))[0], /^80\.0% \S+ main /);
    await page.getByLabel('Waiting').getByRole('button', { name: 'main' }).click();
    assert.match((await textsOf('[aria-label=Function] p'))[0], /^total 80\.0%/);
});

test('the address keeps every choice, for a link and for Back', async () => {
    const page = await open(file, 'functions');
    const view = async () => [
        ...(await textsOf('#filters, #axis, .flame-status, output, [aria-pressed=true]')),
        await page.getByRole('searchbox').inputValue(),
    ];
    await page.getByRole('button', { name: 'step' }).click();
    await page.keyboard.press('2');
    await page.getByRole('button', { name: 'On CPU' }).click();
    await page.getByRole('button', { name: 'server 100' }).click();
    await page.getByLabel('From, in seconds').fill('0.5');
    await page.keyboard.press('Enter');
    await page.getByRole('button', { name: 'Zoom to range' }).click();
    await page.getByRole('button', { name: 'Lines' }).click();
    await page.getByRole('searchbox').fill('/st.?p|&#=/');
    const unzoomed = await view();
    await page.mouse.click(...(await flameSpot(0.9, 2)));
    const zoomed = await view();
    assert.ok(zoomed.includes('80.0% match in all, 100.0% of the zoomed frame'));
    const address = new URL(page.url()).hash.slice(1);
    await goBack();
    assert.deepEqual(await view(), unzoomed);

    await open(file, address);
    assert.deepEqual(await view(), zoomed);
    await page.keyboard.press('Escape');
    assert.deepEqual(await view(), unzoomed);
    await page.keyboard.press('5');
    assert.deepEqual(await textsOf('[aria-label=Function] h2'), ['step']);

    await open(file, 'flame?states=x&program=x&thread=x&range=9-x&timeline=5-6&function=x&zoom=x&%');
    assert.equal(new URL(page.url()).hash, '#flame');
});

test('a typed end of the range stands, within the run', async () => {
    const page = await open(file, 'summary?range=0.1-0.2');
    const type = async (label, seconds) => {
        await page.getByLabel(label).fill(seconds);
        await page.keyboard.press('Tab');
        return textsOf('.chip');
    };
    await type('From, in', '0.5');
    assert.deepEqual(await type('To, in', '0.75'), ['250 ms from 500 ms']);
    assert.deepEqual(await type('To, in', '99'), ['500 ms from 500 ms']);
    assert.deepEqual(await type('To, in', '0.3'), ['300 ms from 0 µs']);
    assert.deepEqual(await type('From, in', '-4'), ['300 ms from 0 µs']);
    assert.deepEqual(await type('From, in', '7'), []);
});

test('a search in a tree opens the stacks that match, and hides the others', async () => {
    const page = await open(file, 'top-down');
    await page.getByRole('searchbox').fill('step');
    assert.deepEqual(await textsOf('.tree tbody tr'), [
        '50.0% main scene.c',
        '20.0% walk scene.c',
        '20.0% step scene',
    ]);
    assert.deepEqual(await textsOf('output'), ['20.0% match']);
    await page.keyboard.press('Enter');
    await page.keyboard.press('4');
    assert.deepEqual(await textsOf('.tree tbody tr'), ['20.0% walk scene.c', '20.0% step scene']);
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

    await press('Escape', '3', 'ArrowDown', 'ArrowLeft', 'ArrowDown', '*');
    assert.deepEqual(await textsOf(':focus'), ['20.0% 20.0% walk scene.c']);
    await press('ArrowLeft', 'Enter');
    assert.deepEqual(await textsOf('[aria-label=Function] h2'), ['step']);

    await page.getByLabel('From, in seconds').fill('0.9');
    await press('Enter');
    await page.getByRole('button', { name: 'server 100' }).focus();
    await press('ArrowDown', 'Enter');
    assert.deepEqual(await textsOf('#filters > *'), [
        'worker (101)',
        '100 ms from 900 ms',
        '100% is 10 snapshots, 100 ms, on CPU or waiting',
    ]);
});

test('the theme follows the system and the switch, and a phone needs no sideways scrolling', async () => {
    const page = await open(file, 'flame');
    const light = await flameColor(0.5, 0);
    // Playwright cannot change Firefox's preference.
    await (isFirefox ? page.keyboard.press('t') : page.emulateMedia({ colorScheme: 'dark' }));
    await page.waitForSelector('[data-theme=dark]');
    assert.ok((await flameColor(0.5, 0))[0] < light[0] - 50);
    await page.getByRole('searchbox').fill('jit');
    assert.ok((await brightestInFlame(0)) > 180, 'the label of a dimmed frame is light');
    await page.getByRole('searchbox').fill('');
    await page.getByRole('searchbox').blur();
    await page.keyboard.press('t');
    assert.deepEqual(await flameColor(0.5, 0), light);
    await page.emulateMedia({ colorScheme: 'light' });

    await page.setViewportSize({ width: 360, height: 700 });
    for (const tab of await page.getByRole('tab').all()) {
        const { x, width } = await tab.boundingBox();
        assert.ok(x + width <= 360);
    }
    for (const key of '1234567') {
        await page.keyboard.press(key);
        assert.ok(await fitsWidth(), `tab ${key}`);
    }
});

test('--diff marks only changes beyond the sampling error, and lists what is gone', async () => {
    const before = record('before.hstack', [...rows(99), [102, 'old', 'run', 30, 'removed']]);
    const page = await open(writePage(run, '--diff', before, '--on-cpu'));
    assert.deepEqual(await rowsOf('Changes'), [
        '+32.7 0.7% → 33.3% +32.7 0.7% → 33.3% walk',
        '−20.0 20.0% → 0.0% −20.0 20.0% → 0.0% removed gone',
    ]);
    await page.keyboard.press('2');
    assert.match(await flameTooltip(0.9, 2), /^walk .* was 0\.7%: \+32\.7 points$/);
    assert.match(await flameTooltip(0.5, 2), /^parse .* was 66\.0%: within the sampling error$/);
    const [grown, same] = [await flameColor(0.9, 2), await flameColor(0.5, 2)];
    assert.ok(grown[0] - grown[2] > 80 && Math.abs(same[0] - same[2]) < 20);
});

test('--diff lists a change of total, and keeps what is gone on every table', async () => {
    const steady = [1, 'a', 'run', 76, 'main', 'steady'];
    const spread = [...'abcdefgh'].map((leaf) => [
        1,
        'a',
        'run',
        3,
        'main',
        'entry',
        'wrapper',
        'added',
        leaf,
    ]);
    const before = record('old.hstack', [
        steady,
        [1, 'a', 'run', 4, 'main', 'rare'],
        [1, 'a', 'run', 20, 'main', 'steady'],
    ]);
    const page = await open(writePage(record('new.hstack', [steady, ...spread]), '--diff', before));
    assert.deepEqual(
        (await rowsOf('Changes')).filter((row) => row.startsWith('+')),
        ['entry', 'added'].map((name) => `+24.0 0.0% → 24.0% 0.0% → 0.0% ${name} new`),
    );
    assert.match((await textsOf('.footnote'))[0], /within the sampling error: rare 4\.0% → 0\.0%/);
    for (const key of '345') {
        await page.keyboard.press(key);
        assert.ok((await textsOf('#panel tr')).includes('4.0% rare scene'), `tab ${key}`);
    }
    await page.setViewportSize({ width: 360, height: 700 });
    for (const key of '1345') {
        await page.keyboard.press(key);
        assert.ok(await fitsWidth(), `tab ${key}`);
    }
});

test('--diff finds no change between a run and itself, for any thread or program', async () => {
    const same = record('same.hstack', [
        ...rows(60),
        [102, 'worker', 'run', 100, 'other'],
        [1000, 'client', 'run', 100, 'send'],
    ]);
    const page = await open(writePage(same, '--diff', same));
    for (const thread of ['server 100', 'worker 101', 'worker 102']) {
        await page.getByRole('button', { name: thread }).click();
        assert.match((await textsOf('[aria-label=Changes]'))[0], /baseline’s 100 in 1 thread .* No change/);
    }
    await page.getByLabel('Program', { exact: true }).selectOption('client');
    assert.match((await textsOf('[aria-label=Changes]'))[0], /baseline’s 100 No change/);

    const restarted = record('restarted.hstack', [
        [200, 'server', 'run', 9, 'f'],
        [201, 'worker', 'run', 50, 'other'],
    ]);
    await open(writePage(same, '--diff', restarted), 'summary?thread=worker+(102)');
    assert.match((await textsOf('[aria-label=Changes]'))[0], /baseline’s 50 in 1 thread .* No change/);
    await page.getByRole('button', { name: 'client 1000' }).click();
    assert.match((await textsOf('[aria-label=Changes]'))[0], /Nothing in the baseline matches/);
});
