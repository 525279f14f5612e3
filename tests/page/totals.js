// Prints what the root of each given page's flame graph says, for comparison with the other formats.
import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { launchBrowser } from './browser.js';

const browser = await launchBrowser();
for (const file of process.argv.slice(2)) {
    const page = await browser.newPage();
    await page.goto(`${pathToFileURL(resolve(file))}#flame`);
    await page.locator('.flame canvas').hover({ position: { x: 100, y: 10 } });
    console.log((await page.locator('.tooltip:visible').innerText()).replace(/\s+/g, ' '));
}
await browser.close();
