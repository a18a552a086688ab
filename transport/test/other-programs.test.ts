/** The examples that need an editor or a browser. The docs' test runs the others. */
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { build } from 'esbuild';
import { openPage, Running, run, scratchFolder, until, without } from '#testing';

test('Neovim gets diagnostics and a hover from the language server', { skip: without('nvim') }, async () => {
  const home = scratchFolder();
  const env = Object.fromEntries(
    ['HOME', ...['CACHE', 'CONFIG', 'DATA', 'STATE'].map((kind) => `XDG_${kind}_HOME`)].map((name) => [
      name,
      home,
    ]),
  );
  const args = ['--headless', '--clean', '-n', '-c', 'luafile examples/language-server/neovim.lua'];
  const { code, stdout, stderr } = await run('nvim', args, { env });
  assert.equal(code, 0, stderr);
  assert.equal(stdout, 'line 2: Something is left to do.\nthé: 2 in this file\nno warnings\nexit 0\n');
});

test('a page in Chromium calls, streams and is called back', { skip: without('chromium') }, async (t) => {
  const server = new Running(process.execPath, ['--import', 'tsx', 'examples/indexer/page-server.ts']);
  t.after(() => server.child.kill());
  await until(() => server.stdout.endsWith('\n'));
  const { page, faults } = await openPage(t);
  const asked = [];
  page.on('dialog', (dialog) => void (asked.push(dialog.message()), dialog.accept()));
  await page.goto(server.stdout.replace('Open', '').trim());
  await page.getByText('Cleared').waitFor();
  assert.deepEqual(await page.locator('p').allTextContents(), [
    '1 indexed',
    '1: Buy tea',
    '2: Brew <b>tea</b>',
    'Cleared',
  ]);
  assert.deepEqual([asked, faults], [['Forget 1 files?'], []]);
});

test('a page with its contract is under 60 kB, and all of holon-runtime/rpc bundles for a browser', async () => {
  const bundle = async (contents) =>
    (
      await build({
        stdin: { contents, resolveDir: '.' },
        bundle: true,
        minify: true,
        format: 'esm',
        write: false,
      })
    ).outputFiles[0].contents;
  const { length } = await bundle(`
    import { connectWebSocket, defineContract, method } from 'holon-runtime/rpc';
    import * as Type from 'typebox';
    const size = method({ params: Type.Object({ text: Type.String() }), result: Type.Integer() });
    await connectWebSocket({ contract: defineContract({ methods: { size } }) });`);
  assert(length < 60_000, `${length}`);
  assert((await bundle("export * from 'holon-runtime/rpc'")).length > length);
});
