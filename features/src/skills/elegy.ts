import * as Type from 'typebox';
import { issuesAgainst } from '#engine';
import {
  capabilityKey,
  invalidParam,
  type JsonObject,
  Key,
  OneOf,
  type SkillCapability,
  type SkillDefinition,
} from '#protocol';

export type Skill = Pick<
  SkillDefinition,
  'name' | 'format' | 'description' | 'capabilities' | 'instructions'
>;

function Maybe<Schema extends Type.TSchema>(
  schema: Schema,
): Type.TOptional<Type.TUnion<[Schema, Type.TNull]>> {
  return Type.Optional(Type.Union([schema, Type.Null()]));
}
const text = Maybe(Type.String());

const Parameter = Type.Object({
  name: Key('The placeholder that it fills.'),
  type: OneOf(['string', 'integer', 'number', 'boolean', 'array', 'path', 'path-or-stdin'], 'Its type.'),
  description: text,
  required: Maybe(Type.Boolean()),
  default: Type.Optional(Type.Unknown()),
});

const ElegyCapability = Type.Object({
  id: capabilityKey,
  name: text,
  description: text,
  implementation: Maybe(
    Type.Object({ executionType: text, executableName: text, arguments: Maybe(Type.Array(Type.String())) }),
  ),
  input: Maybe(Type.Object({ parameters: Maybe(Type.Array(Parameter)), stdinFormat: text })),
  execution: Maybe(
    Type.Object({
      hasSideEffects: Maybe(Type.Boolean()),
      timeoutSeconds: Maybe(Type.Number({ minimum: 0.001, maximum: 86_400 })),
    }),
  ),
});

/** The part of the format that Holon uses. The rest is ignored. */
const Elegy = Type.Object({
  skillFormat: Type.Literal('elegy-skill-definition'),
  skillVersion: Type.Literal(2),
  identity: Type.Object({ name: Key('The skill’s name.') }),
  metadata: Maybe(Type.Object({ description: text })),
  capabilities: Type.Array(ElegyCapability, { maxItems: 200 }),
});

export function readElegy(document: unknown): Skill {
  const [issue] = issuesAgainst(Elegy, document);
  if (issue)
    throw invalidParam(
      `/elegy${issue.path}`,
      issue.message,
      'Give a whole Elegy skill definition of version 2.',
    );
  const { identity, metadata, capabilities } = document as Type.Static<typeof Elegy>;
  const description = metadata?.description ?? null;
  return {
    name: identity.name,
    format: 'elegy-v2',
    description,
    capabilities: capabilities.map(toCapability),
    instructions: null,
  };
}

function toCapability({
  id,
  name,
  description,
  implementation,
  input,
  execution,
}: Type.Static<typeof ElegyCapability>): SkillCapability {
  const parameters = input?.parameters ?? [];
  const properties: JsonObject = Object.fromEntries(
    parameters.map((parameter) => {
      const type = parameter.type.startsWith('path') ? 'string' : parameter.type;
      return [
        parameter.name,
        { type, description: parameter.description ?? undefined, default: parameter.default ?? undefined },
      ];
    }),
  );
  const readsStdin = input?.stdinFormat || parameters.some(({ type }) => type === 'path-or-stdin');
  if (readsStdin)
    properties.stdin ??= { description: `What the program reads (${input?.stdinFormat ?? 'text'}).` };
  const required = parameters
    .filter((one) => one.required && (one.default ?? null) === null)
    .map((one) => one.name);
  const program = implementation?.executionType === 'subprocess' && implementation.executableName;
  const capability: SkillCapability = {
    key: id,
    description: description ?? name ?? undefined,
    argv: program ? [program, ...(implementation.arguments ?? [])] : undefined,
    inputSchema: { type: 'object', properties, required, additionalProperties: false },
    stdin: readsStdin ? 'field' : undefined,
    timeoutMs: execution?.timeoutSeconds ? Math.ceil(execution.timeoutSeconds * 1000) : undefined,
    claimedEffect: execution?.hasSideEffects === false ? 'read-only' : undefined,
  };
  // Without its undefined fields, so that it equals what is read back from the store.
  return JSON.parse(JSON.stringify(capability));
}
