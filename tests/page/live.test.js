// Pages of real processes. page.bats has taken the profiles.
import assert from 'node:assert/strict';
import { readFileSync, rmSync, utimesSync } from 'node:fs';
import { everyTab, hstack, open, rowsOf, test, textsOf, writePage } from './support.js';

test('a page written as the run ends shows its waits, its threads and their counters', async () => {
    await open('split.html');
    assert.match((await rowsOf('Waiting')).join('\n'), /idle_worker .* 3 threads, waiting in pause/);
    assert.equal((await textsOf('.track')).length, 5);
    assert.match((await everyTab()).Counters, /CPU %.*page-faults/);
});

test('hot lines, shares and margins are those of the other views', async () => {
    await open(writePage('split.hstack'));
    const heavyLine =
        readFileSync('split.c', 'utf8')
            .split('\n')
            .findIndex((text) => text.includes('@HEAVY')) + 1;
    assert.match(
        (await rowsOf('Hot lines')).join('\n'),
        RegExp(`heavy split\\.c:${heavyLine} x = x \\* x \\+ 1;`),
    );
    const rows = await rowsOf('Hot lines');
    const wanted = JSON.parse(hstack('-f', 'json', 'split.hstack')).hot_lines.slice(0, 3);
    assert.ok(wanted.length > 0);
    wanted.forEach((line, rank) => {
        const row = rows.find((text) => text.includes(` ${line.function} split.c:${line.line} `));
        const [share, margin] = row.match(/[\d.]+/g).map(Number);
        assert.ok(
            Math.abs(share - line.share) < 0.06 && Math.abs(margin - line.margin) < 0.06,
            `${rank}: ${row}`,
        );
    });
});

test('source that is newer than the binary, or missing, is marked so', async () => {
    const later = new Date(Date.now() + 3600_000);
    utimesSync('split.c', later, later);
    await open(writePage('split.hstack'));
    assert.match((await rowsOf('Hot lines'))[0], /newer than the binary/);
    assert.match((await everyTab()).Source, /heavysplit\.cnewer than the binary/);

    rmSync('split.c');
    await open(writePage('split.hstack'));
    assert.match((await rowsOf('Hot lines'))[0], /source missing/);
    assert.match((await everyTab()).Source, /heavysplit\.csource missing/);
});

test('a deadlock comes first', async () => {
    await open('deadlock.html');
    assert.equal((await textsOf('#panel h2'))[0], 'Deadlock');
    const rows = await rowsOf('Deadlock');
    assert.equal(rows.length, 2);
    for (const row of rows) assert.match(row, /is waiting for mutex \w+, held by .* pthread_mutex_lock/);
});

test('a deadlock counts and names a member that was not sampled, to the end of the run', async () => {
    await open('outsider.html', 'summary?range=0.1-9');
    assert.equal((await textsOf('.chip')).length, 1);
    assert.match((await textsOf('.alarm header'))[0], /2 threads in a cycle/);
    assert.match((await rowsOf('Deadlock'))[1], /"child" in fill at other_ends\.c:\d+ waits in write/);
});

test('the timeline marks each stall, and a click selects its time and its thread', async () => {
    const page = await open('stalls.html');
    const marks = await page.locator('.stall-mark').all();
    assert.equal(marks.length, 3);
    assert.match(await marks[1].evaluate((mark) => mark.title), /^Stall of 290 ms: .* in look_up /);
    await marks[1].click();
    const rows = await rowsOf('Waiting');
    assert.equal(rows.length, 1);
    assert.match(rows[0], /look_up/);
});
