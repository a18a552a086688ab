import type { Counters, Dispatcher, Limits } from '#protocol';
import type { Channel } from '../channel.ts';
import { Connection, type ConnectionOptions } from '../connection.ts';
import { countersOf } from './counters.ts';
import { type GateOptions, HolonGate } from './gate.ts';

export type HolonConnectionOptions = ConnectionOptions & GateOptions & { readonly limits: Limits };

/** A connection behind Holon's gate. */
export class HolonConnection extends Connection {
  readonly gate: HolonGate;

  constructor(dispatcher: Dispatcher, channel: Channel, options: HolonConnectionOptions) {
    const gate = new HolonGate(dispatcher.protocol, options);
    super(dispatcher, channel, gate, options);
    this.gate = gate;
  }

  get counters(): Counters {
    return countersOf(this.traffic, this.gate.isRemote);
  }
}
