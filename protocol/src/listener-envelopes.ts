import * as Type from 'typebox';
import { Counters } from './domains/connection.ts';

/** The two lines that `transport tcp-readonly --json` prints. */
export function listenerEnvelopes(): Record<'listening' | 'shutdown', Type.TSchema> {
  const envelope = (data: Type.TProperties): Type.TSchema =>
    Type.Object({ status: Type.Literal('ok'), data: Type.Object(data) });
  const count = Type.Integer({ minimum: 0 });
  return {
    listening: envelope({
      event: Type.Literal('listening'),
      address: Type.String({ description: 'HOST:PORT as bound, with an IPv6 host in brackets.' }),
      transport: Type.Literal('tcp-readonly'),
      networkScope: Type.Unsafe({ type: 'string', enum: ['loopback', 'non-loopback'] }),
      maxSessions: Type.Integer({ minimum: 1 }),
      readOnly: Type.Literal(true),
      authRequired: Type.Literal(true),
    }),
    shutdown: envelope({
      event: Type.Literal('shutdown'),
      servedSessions: count,
      responses: count,
      errors: count,
      shutdownReason: Type.Unsafe({ type: 'string', enum: ['max-sessions', 'signal'] }),
      counters: Counters,
    }),
  };
}
