import { test } from 'node:test';
import { conformanceCases } from 'holon-runtime/conformance';
import { Runtime } from 'holon-runtime/runtime-core';

// For a server of your own, give `command: ['python3', 'server.py']` in place of `open`.
const cases = conformanceCases({ open: (db) => Runtime.open(db), filter: 'workspace/' });
for (const { id, run } of cases) await test(id, run);
