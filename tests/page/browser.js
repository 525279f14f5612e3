// Starts Chromium for the page's tests and its benchmark.
import { execFileSync } from 'node:child_process';
import { chromium } from 'playwright-core';

export function launchChromium() {
    const found = () => execFileSync('sh', ['-c', 'command -v chromium'], { encoding: 'utf8' }).trim();
    return chromium.launch({ executablePath: process.env.CHROMIUM ?? found(), args: ['--disable-gpu'] });
}
