import {
  asJsonSchema,
  errorKinds,
  type JsonSchema,
  type Method,
  mapSchema,
  type Protocol,
  withoutNull,
} from '#protocol';
import { markdownTable } from './markdown-table.ts';

export function methodReference(protocol: Protocol): string {
  const rows = [...protocol.methods];
  const named = new Map<string, JsonSchema>();
  for (const schema of rows.flatMap(([, definition]) => [definition.params, definition.result])) {
    mapSchema(schema, (part) => (part.title ? (named.set(part.title, part), part) : part));
  }
  return `${[
    '# Method reference',
    '<!-- Generated from the method table by `npm run generate`. -->',
    'The rules that all methods share are in [Protocol](protocol.md).',
    markdownTable(
      ['Method', 'Effect', 'Remote', 'Summary'],
      rows.map(([name, definition]) => [
        link(name),
        definition.effect,
        definition.remoteScope === 'observe' ? 'with `observe`' : definition.remoteScope ? 'yes' : '',
        definition.summary,
      ]),
    ),
    '## Methods',
    ...rows.flatMap(([name, definition]) => describeMethod(name, definition)),
    '## Types',
    ...[...named].flatMap(([title, schema]) => [`### ${title}`, fields(schema)]),
    '## Errors',
    markdownTable(
      ['Kind', 'Code', 'Meaning'],
      Object.entries(errorKinds).map(([kind, { code, meaning }]) => [`\`${kind}\``, String(code), meaning]),
    ),
  ].join('\n\n')}\n`;
}

function describeMethod(name: string, definition: Method): string[] {
  const params = asJsonSchema(definition.params);
  const result = asJsonSchema(definition.result);
  const inline = !result.title && hasFields(result);
  return [
    `### ${name}`,
    definition.summary,
    hasFields(params) ? fields(params, 'Param') : 'No params.',
    inline ? fields(result, 'Result') : `Returns ${result.title ? link(result.title) : 'an object'}.`,
    ...(definition.errors.length > 0
      ? [`Its own errors: ${definition.errors.map((kind) => `\`${kind}\``).join(', ')}.`]
      : []),
    ...(hasFields(params) ? [`Example params: \`${JSON.stringify(definition.example)}\``] : []),
  ];
}

function hasFields(schema: JsonSchema): boolean {
  return Object.keys(schema.properties ?? {}).length > 0;
}

function fields(schema: JsonSchema, heading = 'Field'): string {
  const rows = (parent: JsonSchema, prefix: string): string[][] =>
    Object.entries(parent.properties ?? {}).flatMap(([name, field]) => {
      const value = withoutNull(field);
      const optional = parent.required?.includes(name) ? '' : '?';
      const fallback =
        heading === 'Param' && value.default !== undefined
          ? ` Default \`${JSON.stringify(value.default)}\`.`
          : '';
      const own = [`\`${prefix}${name}${optional}\``, typeOf(field), (value.description ?? '') + fallback];
      return [own, ...(value.title ? [] : rows(value, `${prefix}${name}.`))];
    });
  return markdownTable([heading, 'Type', 'Meaning'], rows(schema, ''));
}

function typeOf(schema: JsonSchema): string {
  if (schema.title) return link(schema.title);
  if (schema.anyOf) return schema.anyOf.map(typeOf).join(' or ');
  const choices = schema.enum ?? (schema.const === undefined ? undefined : [schema.const]);
  if (choices) return choices.map((choice) => `\`${String(choice)}\``).join(', ');
  return schema.items ? `array of ${typeOf(schema.items)}` : (schema.type ?? 'any JSON');
}

function link(heading: string): string {
  return `[${heading}](#${heading.toLowerCase().replace(/[^\w-]/g, '')})`;
}
