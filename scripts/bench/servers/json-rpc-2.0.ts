import { JSONRPCServer } from 'json-rpc-2.0';
import { appendDurably, onLines, readGoal } from './work.ts';

const server = new JSONRPCServer();
server.addMethod('runtime/initialize', () => ({}));
server.addMethod('goal/read', readGoal);
server.addMethod('session-event/append', appendDurably);

onLines((lines) => {
  for (const line of lines) {
    void server.receiveJSON(line).then((reply) => process.stdout.write(`${JSON.stringify(reply)}\n`));
  }
});
