import { Duplex } from 'node:stream';
import type { WebSocket } from 'ws';

const [LF, CR] = [10, 13];

/** A WebSocket as a stream of JSON lines: one message for each frame, in either direction. */
export function asLines(socket: WebSocket): Duplex {
  const stream = new Duplex({
    decodeStrings: false,
    read: () => socket.resume(),
    write(text: string, _, done) {
      const frames = text.split('\n').slice(0, -1);
      frames.forEach((frame, index) => socket.send(frame, index === frames.length - 1 ? done : undefined));
      if (frames.length === 0) done();
    },
    final(done) {
      socket.close(1001);
      done();
    },
    destroy(error, done) {
      socket.terminate();
      done(error);
    },
  });
  socket.on('message', (message: Buffer) => {
    // To JSON a carriage return is what a line feed is: space between values, and a fault inside a string.
    for (let at = message.indexOf(LF); at !== -1; at = message.indexOf(LF, at)) message[at] = CR;
    stream.push(message);
    if (!stream.push('\n')) socket.pause();
  });
  // After an error the library closes the socket itself, with a code that says why.
  socket.on('error', () => {}).once('close', () => stream.destroy());
  return stream;
}
