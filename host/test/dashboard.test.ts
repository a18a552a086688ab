import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { connectClient } from 'holon-runtime/transport';
import { chromium } from 'playwright-core';
import { certificate, runtimeWithGoal, serve, until, without } from '#testing';

const skip = without('chromium') || without('openssl');

async function pageAt(t, url) {
  const browser = await chromium.launch({
    executablePath: execFileSync('which', ['chromium'], { encoding: 'utf8' }).trim(),
  });
  t.after(() => browser.close());
  const page = await browser.newPage();
  const faults = [];
  page.on('pageerror', (error) => faults.push(error));
  await page.goto(url);
  return { page, faults };
}

test('a scheduled workflow outlives its host: approved in the page, finished by a callback, followed over TLS', {
  skip,
}, async (t) => {
  const runtime = await runtimeWithGoal(t);
  const { call } = runtime;
  const { cert, key } = certificate();
  const start = (tcp, port) =>
    serve(
      runtime.path,
      ['--tcp', tcp, '--port', port, '--tls-cert', cert, '--tls-key', key, '--remote-token-env', 'TOKEN'],
      { env: { TOKEN: 'secret' } },
    );
  let host = await start('127.0.0.1:0', '0');
  t.after(() => host.stop());

  const reader = await connectClient({
    url: `tls://${host.tcp}`,
    token: 'secret',
    ca: readFileSync(cert, 'utf8'),
  });
  const followed = [];
  const following = (async () => {
    for await (const { seq } of reader.follow('session-event/list', { goalId: 'g' })) followed.push(seq);
  })();
  const append = () => call('session-event/append', { goalId: 'g', events: [{ kind: 'acme.tick' }] });
  const ticking = setInterval(append, 25);
  t.after(() => clearInterval(ticking));

  const steps = [
    { key: 'sign-off', kind: 'human-gate', prompt: 'Ship it?' },
    { key: 'live', kind: 'wait-for-event', dependsOn: ['sign-off'] },
  ];
  await call('workflow-definition/create', { id: 'd', name: 'Release', steps });
  const soon = new Date(Date.now() + 2000);
  await call('schedule/create', {
    definitionId: 'd',
    cron: `${soon.getUTCSeconds()} ${soon.getUTCMinutes()} * * * *`,
  });
  const { page, faults } = await pageAt(t, host.web);
  await page.getByRole('link', { name: 'Inbox' }).click();
  await page.getByText('Ship it?').waitFor();

  host.running.child.kill('SIGKILL');
  await page.getByText('Reconnecting').waitFor();
  host = await start(host.tcp, new URL(host.web).port);
  await page.getByText('Live', { exact: true }).waitFor();
  await page.getByRole('link', { name: 'Step sign-off' }).click();
  await page.getByRole('button', { name: 'sign-off: waiting' }).waitFor();
  await page.getByRole('button', { name: 'Approve' }).press('Enter');
  await page.getByRole('button', { name: 'live: waiting' }).waitFor();

  const [{ id }] = (await call('workflow-run/list')).items;
  const { url } = await call('callback/create', { workflowRunId: id, eventType: 'deployed' });
  assert.equal(
    (await fetch(url, { method: 'POST', body: '{}', headers: { connection: 'close' } })).status,
    200,
  );
  await page.locator('.heading').getByText('succeeded').waitFor();

  clearInterval(ticking);
  const { lastSeq } = await append();
  await until(() => followed.at(-1) === lastSeq);
  await Promise.all([reader.close(), following]);
  assert.deepEqual([followed, faults], [Array.from({ length: lastSeq }, (_, n) => n + 1), []]);
});

test('a long timeline stays small and live, markup stays text, and the inbox decides', {
  skip,
}, async (t) => {
  const { call, path } = await runtimeWithGoal(t);
  const markup = '<img src=x onerror=alert(1)><b>bold</b>';
  const message = (text) => ({ kind: 'message', payload: { role: 'assistant', text } });
  for (let n = 0; n < 100_000; n += 5000)
    await call('session-event/append', {
      goalId: 'g',
      events: Array.from({ length: 5000 }, (_, at) => message(`Event ${n + at + 1}.`)),
    });
  const host = await serve(path);
  t.after(host.stop);
  const { page, faults } = await pageAt(t, host.web);
  await page.getByRole('link', { name: 'A goal' }).click();
  await page.getByText('Event 100000.').waitFor();
  await call('session-event/append', { goalId: 'g', events: [message(markup)] });
  await page.getByText(markup).waitFor();
  assert.deepEqual(
    [await page.locator('main img, main b').count(), await page.locator('.timeline li').count()],
    [0, 400],
  );
  await page.getByRole('slider').press('Home');
  await page.getByText('Event 1.').waitFor();

  await call('question/create', { id: 'q', goalId: 'g', text: markup });
  await call('execution-approval/request', { id: 'a', tool: markup, input: markup, effect: 'irreversible' });
  await call('workflow-definition/create', {
    id: 'd',
    name: markup,
    steps: [{ key: 'pay', kind: 'external' }],
  });
  await call('workflow-run/create', { id: 'r', definitionId: 'd' });
  await call('workflow-run/claim-step', { workerId: markup, leaseMs: 1 });
  await page.setViewportSize({ width: 375, height: 700 });
  await page.getByRole('link', { name: 'Inbox' }).click();
  await page.getByLabel('Your answer').fill('Yes');
  assert.equal(
    await page.evaluate(
      '[document.body, document.querySelector("main")].some((box) => box.scrollWidth > 375) || !!document.querySelector("main img")',
    ),
    false,
  );
  await page.getByLabel('Your answer').press('Enter');
  for (const name of ['Reject', 'Skip']) await page.getByRole('button', { name }).click();
  await page.getByText('Nothing is waiting').waitFor();
  const outcomes = [
    (await call('question/read', { id: 'q' })).answer,
    (await call('execution-approval/read', { id: 'a' })).status,
    (await call('workflow-run/read', { id: 'r' })).status,
  ];
  assert.deepEqual([outcomes, faults], [['Yes', 'rejected', 'succeeded'], []]);
});
