import { MAX_VALUE_BYTES } from '#protocol';
import { NonRetriableError } from './errors.ts';

/** What a value is after a trip through JSON, as every input and result makes. */
export type Stored<Value> = unknown extends Value
  ? Value
  : Value extends { toJSON(): infer Json }
    ? Json
    : Value extends void
      ? null
      : Value extends object
        ? {
            [Key in keyof Value]: Value[Key] extends infer Member
              ? Member extends undefined
                ? Member
                : Stored<Member>
              : never;
          }
        : Value;

/** Returns a copy and its size. `what` names the value for the error, which ends a step's retries: its effect has happened. */
export function storable(value: unknown, what: string): { value: unknown; bytes: number } {
  let text: string;
  try {
    text = JSON.stringify(value, refuseLoss) ?? 'null';
  } catch (error) {
    const why = (error as Error).message.split('\n')[0];
    throw new NonRetriableError(
      `${what} is not JSON (${why}). Use plain objects, arrays, strings, finite numbers, booleans and null.`,
      { kind: 'value-not-json' },
    );
  }
  const bytes = Buffer.byteLength(text);
  if (bytes <= MAX_VALUE_BYTES) return { value: JSON.parse(text), bytes };
  throw new NonRetriableError(
    `${what} has ${bytes} bytes, and the limit is ${MAX_VALUE_BYTES}. Keep large content in a file or an artifact, and pass its name.`,
    { kind: 'value-too-large' },
  );
}

/** `JSON.stringify` would turn each of these into `null` or `{}`, or leave it out, without a word. */
function refuseLoss(key: string, value: unknown): unknown {
  const tag = Object.prototype.toString.call(value).slice('[object '.length, -1);
  const isKept =
    tag === 'Number'
      ? Number.isFinite(Number(value))
      : ['Object', 'Array', 'String', 'Boolean', 'Null', 'Undefined'].includes(tag);
  if (isKept) return value;
  throw new Error(
    `${key === '' ? 'it' : JSON.stringify(key)} is ${tag === 'Number' ? Number(value) : `of type ${tag}`}`,
  );
}
