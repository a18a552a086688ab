/** The least that can be done: no validation, no errors, one write and at most one commit for each chunk. */
import { appendEvents, db, onLines, readGoal } from './work.ts';

const begin = db.prepare('BEGIN IMMEDIATE');
const commit = db.prepare('COMMIT');

onLines((lines) => {
  let replies = '';
  let writing = false;
  for (const line of lines) {
    const { id, method, params } = JSON.parse(line);
    let result = {};
    if (method === 'goal/read') {
      result = readGoal(params);
    } else if (method === 'session-event/append') {
      if (!writing) begin.run();
      writing = true;
      result = appendEvents(params);
    }
    replies += `${JSON.stringify({ jsonrpc: '2.0', id, result })}\n`;
  }
  if (writing) commit.run();
  process.stdout.write(replies);
});
