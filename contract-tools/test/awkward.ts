/** A contract whose names collide or are keywords, and whose texts try to become code. */
import { defineContract, errorKind, method, notification, Type } from 'holon-runtime/rpc';

export const TEXT = '"""\nimport os # <script>x</script> [a](b) | \\ \u001b[31m \u2028 `co|de`';
const Tree = Type.Cyclic({ Tree: Type.Object({ children: Type.Array(Type.Ref('Tree')) }) }, 'Tree');
const optional = (schema) => Type.Optional(schema);
const define = (fields, result, rest = {}) =>
  method({ summary: TEXT, effect: 'read', params: Type.Object(fields), result, example: {}, ...rest });

export default defineContract({
  name: TEXT,
  version: '1',
  errors: { class: errorKind({ code: 1, meaning: TEXT, details: Type.Object({ from: Type.Integer() }) }) },
  methods: {
    'a/b': define(
      {
        from: optional(Type.String({ description: TEXT })),
        help: optional(Type.Boolean()),
        noCache: optional(Type.Boolean()),
        'x y': optional(Type.Number()),
      },
      Type.Object({ str: Type.String() }, { title: 'Client' }),
    ),
    'a.b': define(
      { text: optional(Type.Enum([TEXT, 'plain'])), textFile: optional(Type.String()) },
      Type.Object({ n: Type.Integer() }, { title: 'Client' }),
    ),
    a: define({ tree: optional(Tree) }, Tree),
    import: define(
      {},
      Type.Record(Type.String(), Type.Union([Type.Object({ tag: Type.Literal('x') }), Type.Null()])),
      { yields: Type.Object({ mood: Type.Enum(['up', 'down']) }) },
    ),
    [TEXT]: notification({ summary: TEXT, params: Type.Object({}), example: {} }),
  },
  clientMethods: { lambda: define({}, Type.Boolean()) },
});
