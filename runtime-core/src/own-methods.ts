import {
  type Contract,
  contractDefaults,
  contractFaults,
  errorKinds,
  extendProtocol,
  generalErrors,
  holonProtocol,
  type Method,
  type Protocol,
  refuseContract,
  tableOf,
} from '#protocol';

/** Holon's protocol with an embedder's additions. */
export function withOwnMethods(
  methods: Readonly<Record<string, Method>>,
  { clientMethods, errors }: Pick<Contract, 'clientMethods' | 'errors'>,
): Protocol {
  const streams = Object.entries(methods).filter(([, { yields }]) => yields);
  const contract = { ...holonProtocol, methods: {}, clientMethods, errors, handshake: undefined };
  refuseContract(contract, [
    ...contractFaults(contract, contractDefaults),
    ...Object.keys(errors ?? {}).flatMap((kind) =>
      kind in errorKinds && !(kind in generalErrors)
        ? `The error kind "${kind}" is Holon's. Choose another name.`
        : [],
    ),
    ...streams.flatMap(([name, { effect }]) =>
      effect === 'execute'
        ? []
        : `"${name}" yields, which it cannot inside a transaction. Give it the effect execute.`,
    ),
  ]);
  const protocol = extendProtocol(holonProtocol, methods);
  const isTwoWay = clientMethods !== undefined || streams.length > 0;
  if (!isTwoWay && errors === undefined) return protocol;
  return {
    ...protocol,
    errors: { ...errorKinds, ...errors },
    clientMethods: isTwoWay ? new Map(Object.entries(tableOf(clientMethods))) : undefined,
  };
}
