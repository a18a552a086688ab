import jayson from 'jayson';
import { appendDurably, onLines, readGoal } from './work.ts';

function answering<Params>(work: (params: Params) => unknown) {
  return (params: Params, done: (error: null, result: unknown) => void): void => done(null, work(params));
}

const server = new jayson.Server({
  'runtime/initialize': answering(() => ({})),
  'goal/read': answering(readGoal),
  'session-event/append': answering(appendDurably),
});

onLines((lines) => {
  for (const line of lines) {
    server.call(JSON.parse(line), (error: unknown, reply: unknown) => {
      process.stdout.write(`${JSON.stringify(error ?? reply)}\n`);
    });
  }
});
