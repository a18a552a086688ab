import { createDispatcher, defineContract, method, Type } from 'holon-runtime/rpc';
import { connectClient, listen } from 'holon-runtime/transport';

const contract = defineContract({
  name: 'greeter',
  version: '1.0.0',
  methods: {
    greet: method({
      summary: 'Greet somebody.',
      effect: 'read',
      params: Type.Object({ name: Type.String({ minLength: 1 }) }),
      result: Type.String(),
      example: { name: 'world' },
    }),
  },
});

const dispatcher = createDispatcher({ ...contract, handlers: { greet: ({ name }) => `Hello, ${name}!` } });
const server = await listen(dispatcher, { urls: ['unix://greeter.sock'] }); // or tcp://, tls://, ws://, wss://

const client = await connectClient({ contract, url: 'unix://greeter.sock' });
console.log(await client.call('greet', { name: 'world' })); // Hello, world!
console.log(await client.call('greet', { name: '' }).catch((error) => error.kind)); // invalid_params
await server.close();
