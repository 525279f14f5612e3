// Prints how many milliseconds a page takes from navigation to its first frame with a tab: open_time.js FILE TAB
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchBrowser } from './browser.js';

const [file, tab] = process.argv.slice(2);
const browser = await launchBrowser();
const times = [];
for (let run = 0; run < 3; run++) {
    const page = await browser.newPage();
    await page.goto(`${pathToFileURL(resolve(file))}#${tab}`);
    await page.waitForSelector('#panel .card');
    times.push(
        await page.evaluate(async () => {
            // The tracks are drawn in the frame after they come into view.
            for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
            return performance.now();
        }),
    );
    await page.close();
}
await browser.close();
console.log(times.sort((a, b) => a - b)[1].toFixed(0));
