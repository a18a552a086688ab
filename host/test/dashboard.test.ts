import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { connectClient } from 'holon-runtime/transport';
import { certificate, openPage, runtimeWithGoal, serve, until, without } from '#testing';

const skip = without('chromium') || without('openssl');

async function pageAt(t, url) {
  const { page, faults } = await openPage(t);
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

test('a double click decides one item, and a decided card stays and says what was decided', {
  skip,
}, async (t) => {
  const { call, path } = await runtimeWithGoal(t);
  for (const id of 'abcd')
    await call('execution-approval/request', { id, tool: `tool-${id}`, effect: 'irreversible' });
  const statuses = async () => (await call('execution-approval/list')).items.map(({ status }) => status);
  const host = await serve(path);
  t.after(host.stop);
  const { page, faults } = await pageAt(t, host.web);
  await page.getByRole('link', { name: 'Inbox' }).click();
  const card = (id) => page.locator('.decision', { hasText: `tool-${id}` });
  const button = (id, name) => card(id).getByRole('button', { name });
  await button('d', 'Approve').click({ trial: true });
  const [first, last] = [await button('a', 'Approve').boundingBox(), await card('d').boundingBox()];

  // A person's two clicks are far enough apart for the list to change between them.
  await page.mouse.click(first.x + 5, first.y + 5);
  await button('a', 'Approve').waitFor({ state: 'detached' });
  await page.mouse.click(first.x + 5, first.y + 5);
  await call('execution-approval/decide', { id: 'b', decision: 'reject' });
  await card('b').getByText('Rejected. That happened elsewhere.').waitFor();
  await card('a').getByText('Approved.').waitFor();
  assert.deepEqual(
    [await statuses(), await card('d').boundingBox()],
    [['approved', 'rejected', 'pending', 'pending'], last],
  );

  // Whatever moves a button, a click in that moment is not for it.
  await button('c', 'Approve').evaluate((approve) => {
    approve.closest('li').style.marginTop = '40px';
    approve.dispatchEvent(new MouseEvent('click', { detail: 1 }));
  });
  await button('c', 'Approve').click({ trial: true });
  assert.equal((await statuses())[2], 'pending');
  assert.deepEqual(faults, []);
});

test('the loser of two tabs is told what was decided, and the message stays', { skip }, async (t) => {
  const { call, path } = await runtimeWithGoal(t);
  await call('execution-approval/request', { id: 'a', tool: 'deploy', effect: 'irreversible' });
  const host = await serve(path);
  t.after(host.stop);
  const { page } = await pageAt(t, host.web);
  await page.getByRole('link', { name: 'Inbox' }).click();
  const reject = await page.getByRole('button', { name: 'Reject' }).elementHandle();
  // The other tab's decision is made from within this page, so that no poll can come between the two.
  await reject.evaluate(async (button) => {
    const socket = new WebSocket(`ws://${location.host}/rpc`);
    await new Promise((resolve) => socket.addEventListener('open', resolve));
    for (const [method, params] of [
      ['runtime/initialize', {}],
      ['execution-approval/decide', { id: 'a', decision: 'approve' }],
    ]) {
      socket.send(JSON.stringify({ jsonrpc: '2.0', id: 1, method, params }));
      await new Promise((resolve) => socket.addEventListener('message', resolve));
    }
    button.click();
  });
  await page.getByText('Nothing is waiting').waitFor();
  assert.match(
    await page.locator('.outcome').innerText(),
    /^Approved\. That (was decided elsewhere first|happened elsewhere)/,
  );
});
