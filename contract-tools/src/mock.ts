import {
  connectionHandlers,
  connectionMethods,
  type DescribedMethod,
  type Dispatcher,
  generalErrors,
  type MethodDefinition,
  MethodMap,
  type Protocol,
  serveContract,
} from '#protocol';
import { sampleOf } from './sample.ts';
import { type ContractSource, ownMethods, readSource } from './source.ts';

const STREAM_ITEMS = 3;

/** A server that validates params as a real one would, and answers with results that fit the schemas. It keeps no state. */
export function createMock(source: ContractSource): Dispatcher {
  const described = readSource(source);
  const own = ownMethods(described);
  const builtIn = Object.entries(connectionMethods).filter(
    ([name]) => name === 'rpc.discover' || described.methods.has(name),
  );
  const scopes = own.flatMap(([, { remoteScope }]) => remoteScope ?? []);
  const errors = { ...described.errors, ...generalErrors };
  const protocol = {
    ...described,
    methods: new MethodMap<MethodDefinition>([...builtIn, ...own]),
    errors,
    scopes,
  } as Protocol;
  const handlers = new Map(own.map(([name, method]) => [name, handlerOf(method)]));
  return {
    protocol,
    connect: serveContract(protocol, { handlers: {} }, handlers, connectionHandlers(protocol)),
  };
}

function handlerOf({ result, exampleResult, yields }: DescribedMethod): () => unknown {
  const answer = (): unknown => sampleOf(result, exampleResult);
  if (yields === undefined) return answer;
  return function* () {
    yield* Array.from({ length: STREAM_ITEMS }).fill(sampleOf(yields));
    return answer();
  };
}
