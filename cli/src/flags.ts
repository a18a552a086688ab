import { type Command, Option } from 'commander';
import { asJsonSchema, type JsonObject, type JsonSchema, type Method } from '#protocol';
import { readJson, readText, usage } from './read-input.ts';

/** How a flag's text becomes a field's value. The field's schema decides. */
type Reading = 'text' | 'number' | 'boolean' | 'repeated' | 'json';

export interface Flag {
  readonly field: string;
  /** Without the dashes. */
  readonly name: string;
  /** The flag that reads the same field from a file, for text that may be long. */
  readonly fileName: string | undefined;
  readonly reading: Reading;
  readonly required: boolean;
  readonly schema: JsonSchema;
}

export function kebab(name: string): string {
  return name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`);
}

export function flagsOf(definition: Method): Flag[] {
  const { properties = {}, required = [] } = asJsonSchema(definition.params);
  return Object.entries(properties).map(([field, schema]) => {
    const reading = readingOf(schema);
    const name = kebab(field);
    // --token-file is taken, by the token of a listener.
    const fileName =
      (reading === 'text' || reading === 'json') && name !== 'token' ? `${name}-file` : undefined;
    return { field, name, fileName, reading, required: required.includes(field), schema };
  });
}

function readingOf({ type, items }: JsonSchema): Reading {
  if (type === 'string') return 'text';
  if (type === 'integer' || type === 'number') return 'number';
  if (type === 'boolean') return 'boolean';
  return type === 'array' && items?.type === 'string' ? 'repeated' : 'json';
}

const PLACEHOLDERS: Record<Reading, string> = {
  text: '<text>',
  number: '<number>',
  boolean: '[true|false]',
  repeated: '<text>',
  json: '<json>',
};

function helpOf({ schema, required, reading }: Flag): string {
  return [
    required && 'Required.',
    schema.description,
    schema.enum && `One of: ${schema.enum.join(', ')}.`,
    reading === 'repeated' && 'Repeat the flag for more.',
    schema.default !== undefined && `Default: ${JSON.stringify(schema.default).replaceAll('"', '')}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

/** Declares the flags on a command, and returns a function that turns those given into params. */
export function declareFlags(command: Command, flags: readonly Flag[]): () => Promise<JsonObject> {
  const given: [Flag, string | { path: string }][] = [];
  const declare = (option: Option, take: (value: string | null) => void): void =>
    void command.addOption(option).on(`option:${option.name()}`, take);

  for (const flag of flags) {
    const { name, fileName, reading, schema } = flag;
    const placeholder = schema.enum
      ? '<choice>'
      : /(^i|I)d$/.test(flag.field)
        ? '<id>'
        : PLACEHOLDERS[reading];
    declare(new Option(`--${name} ${placeholder}`, helpOf(flag)), (text) =>
      given.push([flag, text ?? 'true']),
    );
    if (reading === 'boolean')
      declare(new Option(`--no-${name}`).hideHelp(), () => given.push([flag, 'false']));
    if (fileName)
      declare(new Option(`--${fileName} <path>`).hideHelp(), (path) =>
        given.push([flag, { path: path ?? '' }]),
      );
  }

  return async () => {
    const params: JsonObject = {};
    for (const [flag, source] of given) {
      const text = typeof source === 'string' ? source : await readText(source.path, `--${flag.fileName}`);
      // A file nearly always ends in a newline, which is content in a text but not in an id or a choice.
      const token = typeof source !== 'string' && (flag.schema.enum ?? flag.schema.pattern);
      const value = valueOf(flag, token ? text.trim() : text);
      if (flag.reading === 'repeated') ((params[flag.field] ??= []) as unknown[]).push(value);
      else if (flag.field in params) throw usage(`--${flag.name} is given twice.`, 'Give it once.');
      else params[flag.field] = value;
    }
    return params;
  };
}

/** Text that is not of the field's type is passed on as it is, for validation to refuse by name. */
function valueOf({ reading, name, schema }: Flag, text: string): unknown {
  if (schema.anyOf?.some(({ type }) => type === 'string') && !/^\s*[{"]/.test(text)) return text;
  if (reading === 'json') return readJson(text, `--${name}`);
  if (reading === 'number' && /^-?\d+(\.\d+)?$/.test(text)) return Number(text);
  if (reading === 'boolean' && /^(true|false)$/.test(text)) return text === 'true';
  return text;
}

/** Discovery is listed beside the call that it serves, and a person in a hurry types `holon resume`. */
const NOUNS: Readonly<Record<string, string | undefined>> = {
  'runtime-capability': 'runtime-tool',
  'resume-decision': 'resume',
};

export function commandName(method: string): [noun: string, verb: string] {
  const [noun = '', verb = ''] = method.split('/');
  if (noun === 'workspace-observation-capture')
    return ['workspace-observation', `capture-${verb.split('-')[0]}`];
  return [NOUNS[noun] ?? noun, verb];
}

/** The reverse: the words of the command that makes this call. */
export function commandWords(name: string, definition: Method, params: JsonObject): string[] {
  const words: string[] = commandName(name);
  if (typeof params.id === 'string') words.push(params.id);
  for (const { field, name: flag, reading } of flagsOf(definition)) {
    const value = params[field];
    if (value === undefined || value === null || field === 'id') continue;
    for (const item of reading === 'repeated' ? (value as unknown[]) : [value]) {
      words.push(`--${flag}`, typeof item === 'string' && reading !== 'json' ? item : JSON.stringify(item));
    }
  }
  return words;
}
