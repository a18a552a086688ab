import { execFileSync } from 'node:child_process';
import type { TestContext } from 'node:test';
import type { Page } from 'playwright-core';

/** A blank page in the system's Chromium. `faults` gets what its scripts throw. */
export async function openPage(t: TestContext): Promise<{ page: Page; faults: Error[] }> {
  const { chromium } = await import('playwright-core');
  const browser = await chromium.launch({
    executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
  });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const faults: Error[] = [];
  page.on('pageerror', (error) => faults.push(error));
  return { page, faults };
}
