/** A model on loopback that makes one tool call in each turn, and then says that it is done. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';

export interface ToolUse {
  readonly name: string;
  readonly args: object;
}

export interface ScriptedModel {
  readonly url: string;
  /** The call that the next request with tools is answered by. */
  next: ToolUse | undefined;
  close(): void;
}

const DONE = 'All done.';

/** OpenAI's Responses API, for Codex. */
function responsesEvents(use: ToolUse | undefined): object[] {
  const id = crypto.randomUUID();
  const item = use
    ? { type: 'function_call', call_id: `call-${id}`, name: use.name, arguments: JSON.stringify(use.args) }
    : {
        type: 'message',
        role: 'assistant',
        id: `message-${id}`,
        content: [{ type: 'output_text', text: DONE }],
      };
  return [
    { type: 'response.created', response: { id } },
    { type: 'response.output_item.done', item },
    {
      type: 'response.completed',
      response: { id, usage: { input_tokens: 100, output_tokens: 10, total_tokens: 110 } },
    },
  ];
}

function geminiEvents(use: ToolUse | undefined): object[] {
  const parts = [use ? { functionCall: use } : { text: DONE }];
  return [
    {
      candidates: [{ content: { role: 'model', parts }, finishReason: 'STOP' }],
      usageMetadata: { promptTokenCount: 100, candidatesTokenCount: 10, totalTokenCount: 110 },
    },
  ];
}

export async function startModel(): Promise<ScriptedModel> {
  const server = createServer((request, response) => {
    const eventsFor = request.url?.endsWith('/responses')
      ? responsesEvents
      : request.url?.includes(':streamGenerateContent')
        ? geminiEvents
        : undefined;
    if (eventsFor === undefined) return void response.writeHead(404).end();
    void json(request).then((body) => {
      // An agent also asks for such things as a title, and offers no tools then.
      const use = (body as { tools?: unknown[] }).tools?.length ? model.next : undefined;
      if (use) model.next = undefined;
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      response.end(
        eventsFor(use)
          .map((event) => `data: ${JSON.stringify(event)}\n\n`)
          .join(''),
      );
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const model: ScriptedModel = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    next: undefined,
    close: () => server.close().closeAllConnections(),
  };
  return model;
}
