import assert from 'node:assert/strict';
import { existsSync, readdirSync, readFileSync, statSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { test } from 'node:test';
import Database from 'better-sqlite3';
import { formatVersion } from 'holon-runtime/store';
import { sql } from 'kysely';
import { Store } from '#store';
import { holon, refusal, scratchDb, scratchFolder } from '#testing';

const statements =
  (...texts) =>
  async (db) => {
    for (const text of texts) await sql.raw(text).execute(db);
  };

async function withStore(path, options, use) {
  const store = await Store.open(path, options);
  return store
    .queue()
    .read(use)
    .finally(() => store.close());
}

test('a new database is private, in WAL mode, and syncs every commit', async () => {
  const path = join(scratchFolder(), 'new', 'folder', 'holon.db');
  await withStore(path, {}, (tx) => {
    for (const file of readdirSync(dirname(path)))
      assert.equal(statSync(join(dirname(path), file)).mode & 0o777, 0o600, file);
    const pragmas = ['journal_mode', 'synchronous', 'foreign_keys', 'user_version'];
    assert.deepEqual(
      pragmas.map((name) => tx.tuples(`PRAGMA ${name}`, [])[0][0]),
      ['wal', 2, 1, formatVersion],
    );
  });
});

test('with create off, nothing is made, and the database is found once it is there', async () => {
  const path = scratchDb();
  const store = await Store.open(path, { create: false });
  await refusal(
    store.queue().read(() => 1),
    'not_initialized',
  );
  assert(!existsSync(path));
  await withStore(path, {}, () => {});
  assert.equal(await store.queue().read(() => 1), 1);
  await store.close();
  await refusal(
    store.queue().read(() => 1),
    'invalid_state',
  );
});

const foreign = {
  'a text file': (path) => writeFileSync(path, 'Dear diary,\n'.repeat(100)),
  'a file of one byte': (path) => writeFileSync(path, '\n'),
  'the SQLite database of another program': (path) =>
    new Database(path).exec('CREATE TABLE theirs (a)').close(),
};
for (const [what, make] of Object.entries(foreign)) {
  test(`${what} is refused and left as it is`, async () => {
    const path = scratchDb();
    make(path);
    const before = readFileSync(path);
    await refusal(Store.open(path), 'storage_failed');
    assert.deepEqual(readFileSync(path), before);
    assert.deepEqual(readdirSync(dirname(path)), ['holon.db']);
  });
}

test('a folder, and a path through a file, are refused', async () => {
  const file = scratchDb();
  writeFileSync(file, '');
  for (const path of [scratchFolder(), join(file, 'holon.db')])
    await refusal(Store.open(path), 'storage_failed');
});

test('a newer database is refused and left as it is, even by a process that had it open before', async () => {
  const path = scratchDb();
  const early = await Store.open(path);
  new Database(path).exec(`PRAGMA user_version = ${formatVersion + 1}`).close();
  await refusal(
    early.queue().write(() => assert.fail()),
    'unsupported_version',
  );
  await early.close();
  const before = readFileSync(path);
  await refusal(Store.open(path), 'unsupported_version');
  assert.deepEqual(readFileSync(path), before);
});

test('eight processes that open a missing database together all start', async () => {
  for (let round = 0; round < 3; round++) {
    const db = scratchDb();
    // A migration that ran twice would fail on the tables that it had made the first time.
    const runs = await Promise.all(Array.from({ length: 8 }, () => holon(['initialize', '--db', db])));
    for (const { code, stderr } of runs) assert.equal(code, 0, stderr);
  }
});

const family = statements(
  'CREATE TABLE parents (id TEXT PRIMARY KEY)',
  'CREATE TABLE children (parent TEXT REFERENCES parents (id) ON DELETE CASCADE)',
  "INSERT INTO parents VALUES ('p')",
  "INSERT INTO children VALUES ('p')",
);
const children = (tx) => tx.tuples('SELECT parent FROM children', []);

test('a migration that rebuilds a table keeps its children', async () => {
  const path = scratchDb();
  await withStore(path, { migrations: [family] }, () => {});
  const rebuild = statements(
    'CREATE TABLE rebuilt (id TEXT PRIMARY KEY, name TEXT)',
    'INSERT INTO rebuilt SELECT id, NULL FROM parents',
    'DROP TABLE parents',
    'ALTER TABLE rebuilt RENAME TO parents',
  );
  assert.deepEqual(await withStore(path, { migrations: [family, rebuild] }, children), [['p']]);
});

test('a migration that fails, or that orphans rows, changes nothing', async () => {
  const path = scratchDb();
  await withStore(path, { migrations: [family] }, () => {});
  for (const bad of [statements('DELETE FROM children', 'NOT SQL'), statements('DELETE FROM parents')]) {
    await assert.rejects(Store.open(path, { migrations: [family, bad] }));
    assert.deepEqual(await withStore(path, { migrations: [family] }, children), [['p']]);
  }
});

test('an empty file becomes a private database', async () => {
  const path = scratchDb();
  writeFileSync(path, '', { mode: 0o644 });
  await withStore(path, {}, () => {});
  assert.equal(statSync(path).mode & 0o777, 0o600);
});
