import { SpanKind, SpanStatusCode, trace } from '@opentelemetry/api';
import {
  BasicTracerProvider,
  InMemorySpanExporter,
  SimpleSpanProcessor,
} from '@opentelemetry/sdk-trace-base';
import type { CallMiddleware } from 'holon-runtime/rpc';
import { memoryClient } from 'holon-runtime/transport';
import { indexer } from './contract.ts';
import { createIndexer } from './dispatcher.ts';

const traced: CallMiddleware = ({ method }, next) => {
  const attributes = { 'rpc.system': 'jsonrpc', 'rpc.method': method };
  return trace
    .getTracer('indexer')
    .startActiveSpan(method, { kind: SpanKind.SERVER, attributes }, async (span) => {
      try {
        return await next();
      } catch (error) {
        span.setStatus({ code: SpanStatusCode.ERROR, message: String(error) });
        throw error;
      } finally {
        span.end();
      }
    });
};

const exporter = new InMemorySpanExporter();
trace.setGlobalTracerProvider(
  new BasicTracerProvider({ spanProcessors: [new SimpleSpanProcessor(exporter)] }),
);

const client = await memoryClient(createIndexer([traced]), { contract: indexer });
for await (const hit of client.stream('search/run', { query: 'tea' })) console.log(hit);
// This client has no handler for the server's question.
await client.call('index/clear').catch(() => {});
await client.close();

const spans = exporter.getFinishedSpans().map(({ name, status }) => `${name} ${SpanStatusCode[status.code]}`);
console.log(spans.join(', ')); // search/run UNSET, index/clear ERROR
