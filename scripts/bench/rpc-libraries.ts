/** One small service in each library, over lines on a pair of streams. Each validates its params with the same compiled schema. */
import { createInterface } from 'node:readline';
import type { Readable, Writable } from 'node:stream';
import { createORPCClient } from '@orpc/client';
import { RPCLink } from '@orpc/client/message-port';
import { os, type RouterClient, type } from '@orpc/server';
import { RPCHandler } from '@orpc/server/message-port';
import { Ajv } from 'ajv';
import { createBirpc } from 'birpc';
import { RpcSession, RpcTarget, type RpcTransport } from 'capnweb';
import {
  createMessageConnection,
  ProgressType,
  StreamMessageReader,
  StreamMessageWriter,
} from 'vscode-jsonrpc/node';
import { contract, find, type Hit, hits, type Query, type Service } from './rpc-service.ts';

export interface Library {
  serve(input: Readable, output: Writable): void;
  connect(input: Readable, output: Writable): Service;
}

const isQuery = new Ajv().compile<Query>({ ...contract.methods.find.params, additionalProperties: false });

function checked(params: unknown): Query {
  if (!isQuery(params)) throw new Error('Invalid params');
  return params;
}

function birpcLines(input: Readable, output: Writable): Parameters<typeof createBirpc>[1] & {} {
  return {
    post: (line) => void output.write(`${line}\n`),
    on: (receive) => void createInterface({ input }).on('line', receive),
    serialize: JSON.stringify,
    deserialize: JSON.parse,
  };
}

const birpc: Library = {
  serve: (input, output) =>
    void createBirpc({ find: (params: unknown) => find(checked(params)) }, birpcLines(input, output)),
  connect(input, output) {
    const remote = createBirpc<Pick<Service, 'find'>>({}, birpcLines(input, output) as never);
    return { find: (query) => remote.find(query) };
  },
};

class CapnService extends RpcTarget {
  find(params: Query): Hit {
    return find(checked(params));
  }

  list(params: Query): ReadableStream<Hit> {
    const items = hits(checked(params));
    return new ReadableStream({
      async pull(controller) {
        const { done, value } = await items.next();
        if (done) controller.close();
        else controller.enqueue(value);
      },
    });
  }
}

function capnLines(input: Readable, output: Writable): RpcTransport {
  const lines = createInterface({ input })[Symbol.asyncIterator]();
  return {
    send: (line) => void output.write(`${line}\n`),
    receive: () =>
      lines.next().then(({ done, value }) => (done ? Promise.reject(new Error('The input ended.')) : value)),
  };
}

const capnWeb: Library = {
  serve: (input, output) => new RpcSession(capnLines(input, output), new CapnService()),
  connect(input, output) {
    const remote = new RpcSession(capnLines(input, output)).getRemoteMain() as unknown as Required<Service>;
    return { find: (query) => remote.find(query), list: (query) => remote.list(query) };
  },
};

const orpcRouter = {
  find: os.input(type<Query>(checked)).handler(({ input }) => find(input)),
  list: os.input(type<Query>(checked)).handler(({ input }) => hits(input)),
};

function orpcPort(input: Readable, output: Writable): ConstructorParameters<typeof RPCLink>[0]['port'] {
  const lines = createInterface({ input });
  return {
    postMessage: (line: string) => void output.write(`${line}\n`),
    on: (event: string, listener: (event: { data: string }) => void) =>
      void lines.on(event === 'message' ? 'line' : event, (data) => listener({ data })),
  } as never;
}

const orpc: Library = {
  serve: (input, output) => new RPCHandler(orpcRouter).upgrade(orpcPort(input, output)),
  connect(input, output) {
    const remote: RouterClient<typeof orpcRouter> = createORPCClient(
      new RPCLink({ port: orpcPort(input, output) }),
    );
    return { find: (query) => remote.find(query), list: (query) => remote.list(query) };
  },
};

const progress = new ProgressType<Hit>();

/** It has no streams, so items go as `$/progress`, as they do in LSP. */
const vscodeJsonrpc: Library = {
  serve(input, output) {
    const connection = createMessageConnection(
      new StreamMessageReader(input),
      new StreamMessageWriter(output),
    );
    connection.onRequest('find', (params) => find(checked(params)));
    connection.onRequest('list', async (params) => {
      for await (const hit of hits(checked(params))) await connection.sendProgress(progress, 'list', hit);
    });
    connection.listen();
  },
  connect(input, output) {
    const connection = createMessageConnection(
      new StreamMessageReader(input),
      new StreamMessageWriter(output),
    );
    let items: Hit[] = [];
    connection.onProgress(progress, 'list', (hit) => void items.push(hit));
    connection.listen();
    return {
      find: (query) => connection.sendRequest('find', query),
      list: (query) => ((items = []), connection.sendRequest('list', query).then(() => items)),
    };
  },
};

export const libraries: Record<string, Library> = {
  birpc,
  'Cap’n Web': capnWeb,
  oRPC: orpc,
  'vscode-jsonrpc': vscodeJsonrpc,
};
