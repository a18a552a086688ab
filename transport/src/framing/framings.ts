import type { Framing } from './framing.ts';
import { headers } from './headers.ts';
import { jsonl } from './jsonl.ts';

export function framingOf(name: 'jsonl' | 'headers' | undefined): Framing {
  return name === 'headers' ? headers : jsonl;
}
