// Starts a browser for the page's tests and its benchmark: Chromium, or with PAGE_BROWSER=firefox, Firefox.
import { execFileSync } from 'node:child_process';
import playwright from 'playwright-core';

export const isFirefox = process.env.PAGE_BROWSER === 'firefox';

function found(program) {
    return execFileSync('sh', ['-c', `command -v ${program}`], { encoding: 'utf8' }).trim();
}

export function launchBrowser() {
    // Playwright's usual driver needs its own build of Firefox. This one speaks WebDriver BiDi to any.
    if (isFirefox)
        return playwright._bidiFirefox.launch({
            channel: 'moz-firefox',
            executablePath: process.env.FIREFOX ?? found('firefox'),
        });
    return playwright.chromium.launch({
        executablePath: process.env.CHROMIUM ?? found('chromium'),
        args: ['--disable-gpu'],
    });
}
