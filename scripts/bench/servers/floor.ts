/** The least that can be done: no validation, no errors, and one transaction and one write for each chunk. */
import { appendEvents, db, onLines, readGoal } from './work.ts';

const begin = db.prepare('BEGIN');
const commit = db.prepare('COMMIT');

onLines((lines) => {
  let replies = '';
  begin.run();
  for (const line of lines) {
    const { id, method, params } = JSON.parse(line);
    let result = {};
    if (method === 'goal/read') {
      result = readGoal(params);
    } else if (method === 'session-event/append') {
      result = appendEvents(params);
    }
    replies += `${JSON.stringify({ jsonrpc: '2.0', id, result })}\n`;
  }
  commit.run();
  process.stdout.write(replies);
});
