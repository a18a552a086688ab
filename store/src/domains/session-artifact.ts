import type { Kysely } from 'kysely';
import { SessionArtifact } from '#protocol';
import { change, query } from '../query.ts';
import { type Access, RecordTable } from '../record-table.ts';

export const sessionArtifacts = new RecordTable<SessionArtifact>(
  'sessionArtifacts',
  'artifact',
  SessionArtifact,
);

/** Apart from the records, so that listing them never pages through a body. */
interface Tables {
  artifactBodies: { artifactId: string; body: Buffer };
}

export const storeArtifactBody = change(
  (db: Kysely<Tables>, { artifactId, body }: Tables['artifactBodies']) =>
    db.insertInto('artifactBodies').values({ artifactId, body }),
);

const selectRange = query((db: Kysely<Tables>, args: { id: string; from: number; length: number }) =>
  db
    .selectFrom('artifactBodies')
    .select((eb) =>
      eb.fn<Buffer | null>('substr', ['body', eb.val(args.from), eb.val(args.length)]).as('bytes'),
    )
    .where('artifactId', '=', args.id),
);

export async function readArtifactBody(
  { tx }: Access,
  id: string,
  offset: number,
  length: number,
): Promise<Buffer> {
  const [row] = await selectRange.rows(tx, { id, from: offset + 1, length });
  return row?.bytes ?? Buffer.alloc(0);
}
