import { createMessageConnection } from 'vscode-jsonrpc/node';
import { appendDurably, readGoal } from './work.ts';

const connection = createMessageConnection(process.stdin, process.stdout);
connection.onRequest('runtime/initialize', () => ({}));
connection.onRequest('goal/read', readGoal);
connection.onRequest('session-event/append', appendDurably);
connection.listen();
