import { Counters, type Dispatcher, type Limits, TransportStatus } from '#protocol';
import { Authentication, type AuthenticationOptions } from '../authentication.ts';
import type { Channel } from '../channel.ts';
import { Connection, type ConnectionOptions } from '../connection.ts';
import { ContractGate } from '../contract-gate.ts';
import { countersOf } from './counters.ts';
import { HolonGate } from './gate.ts';

export interface HolonConnectionOptions extends ConnectionOptions, AuthenticationOptions {
  readonly kind: TransportStatus['kind'];
  readonly limits: Limits;
}

/** A connection behind Holon's gate, unless its protocol has a handshake of its own. */
export class HolonConnection extends Connection {
  constructor(dispatcher: Dispatcher, channel: Channel, options: HolonConnectionOptions) {
    const { protocol } = dispatcher;
    const auth = new Authentication(options, ['remote-read-continuity', ...(protocol.scopes ?? [])]);
    const gate =
      protocol.handshake === undefined
        ? new HolonGate(protocol, auth, options.kind)
        : new ContractGate(protocol, auth);
    super(dispatcher, channel, gate, options);
  }

  get counters(): Counters {
    return countersOf(this.traffic, this.gate);
  }
}
