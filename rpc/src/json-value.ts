import { clip, RpcError, invalidParam } from './errors.ts';
import { connectionLimits } from './limits.ts';

export type JsonObject = Record<string, unknown>;

export function isJsonObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function pointerTo(parent: string, key: string | number): string {
  return `${parent}/${clip(String(key)).replaceAll('~', '~0').replaceAll('/', '~1')}`;
}

export function tooDeep(): RpcError<'invalid_request'> {
  return new RpcError(
    'invalid_request',
    `The request nests deeper than ${connectionLimits.maxDepth} levels.`,
    {
      fix: 'Flatten the value, or send it as a string. A value that contains itself has no JSON form.',
    },
  );
}

/**
 * Copies a JavaScript caller's params into what `parseJson` would have made of them, so that an
 * embedded call behaves like one over the wire and later changes to the original cannot reach it.
 */
export function copyParams(params: unknown): unknown {
  return copy(params ?? {}, []);
}

function copy(value: unknown, path: (string | number)[]): unknown {
  switch (typeof value) {
    case 'bigint':
      return String(Number(value)) === String(value) ? Number(value) : Symbol(String(value));
    case 'number':
      return Number.isFinite(value) ? value : refuse(path, String(value));
    case 'function':
      return refuse(path, 'a function');
    case 'object':
      return value === null ? null : copyContainer(value, path);
    default:
      return value;
  }
}

function copyContainer(value: object, path: (string | number)[]): unknown {
  // The envelope and the params themselves are the first two levels.
  if (path.length + 2 > connectionLimits.maxDepth) throw tooDeep();
  if (Array.isArray(value)) return Array.from(value, (item, index) => copyMember(item, index, path) ?? null);
  if ('toJSON' in value && typeof value.toJSON === 'function') return copy(value.toJSON(), path);
  // JSON.stringify would write these as {} and lose their contents without a word.
  if (value instanceof Map || value instanceof Set) return refuse(path, `a ${value.constructor.name}`);
  const result: JsonObject = {};
  for (const key of Object.keys(value)) {
    const member = copyMember((value as JsonObject)[key], key, path);
    if (member !== undefined) setMember(result, key, member);
  }
  return result;
}

function copyMember(member: unknown, key: string | number, path: (string | number)[]): unknown {
  path.push(key);
  const copied = copy(member, path);
  path.pop();
  return copied;
}

function refuse(path: readonly (string | number)[], what: string): never {
  throw invalidParam(path.reduce<string>(pointerTo, ''), `must be JSON, and ${what} is not`);
}

function setMember(object: JsonObject, key: string, value: unknown): void {
  // Assigning to this key would swap the object's prototype and drop the member.
  if (key !== '__proto__') object[key] = value;
  else Object.defineProperty(object, key, { value, enumerable: true, writable: true, configurable: true });
}

/** In place: numbers kept as text become strings, and lone surrogates, which UTF-8 lacks, U+FFFD. */
export function settleJson(value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (typeof value === 'symbol') return value.description;
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    for (let index = 0; index < value.length; index++) value[index] = settleJson(value[index]);
    return value;
  }
  const object = value as JsonObject;
  for (const key of Object.keys(object)) {
    const member = object[key];
    const settled = settleJson(member);
    if (!key.isWellFormed()) delete object[key];
    else if (settled === member) continue;
    setMember(object, key.toWellFormed(), settled);
  }
  return object;
}
