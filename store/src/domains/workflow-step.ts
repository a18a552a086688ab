import type { Kysely, SelectQueryBuilder } from 'kysely';
import * as Type from 'typebox';
import { Nullable, type StepKind, Timestamp, WorkflowStep } from '#protocol';
import { Columns } from '../columns.ts';
import {
  type AnyTables,
  atMost,
  change,
  type Query,
  query,
  type Row,
  select as selectRows,
} from '../query.ts';
import type { Transaction } from '../transaction.ts';

const { key, kind, status, attempts, dueAt, approvalId, error } = WorkflowStep.properties;
const time = Nullable(Timestamp(''));
const text = Nullable(Type.String());

/** A step has no row until something happens to it. */
const StepState = Type.Object({
  workflowRunId: key,
  position: Type.Integer(),
  key,
  kind,
  /** The queue of an external step, or the type that an event wait wants. */
  channel: text,
  status,
  /** Dependencies that are not done yet. */
  unmet: Type.Integer(),
  attempts,
  failures: Type.Integer(),
  /** How often it was taken over from a holder that never reported. */
  reclaims: Type.Integer(),
  /** Whether a lapse of the current lease makes it ready again. */
  repeatable: Type.Boolean(),
  leaseMs: Type.Integer(),
  /** When it got its status. Null before its dependencies are done, and once it is final. */
  since: time,
  dueAt,
  /** From when it can be started, if nothing else happens. One index then finds work, whatever has lapsed. */
  claimableAt: time,
  claimToken: Nullable(key),
  workerId: text,
  approvalId,
  error,
});
export type StepState = Type.Static<typeof StepState>;

type Tables = { workflowSteps: Row<StepState> };
type Db = Kysely<Tables>;
type Select = SelectQueryBuilder<Tables, 'workflowSteps', object>;
type Narrow<Args> = (select: Select, args: Args, db: Db) => Select;
type Finder<Args> = (tx: Transaction, args: Args) => Promise<StepState[]>;

const columns = new Columns<StepState>('workflowSteps', StepState, { key: ['workflowRunId', 'position'] });
const FIXED = new Set(['workflowRunId', 'position', 'key', 'kind', 'channel']);

const upsert = query((db: Kysely<AnyTables>, tuple: unknown[]) =>
  db
    .insertInto('workflowSteps')
    .values(columns.named(tuple))
    .onConflict((conflict) =>
      conflict.columns(['workflowRunId', 'position']).doUpdateSet((eb) => {
        const changing = columns.names.filter((name) => !FIXED.has(name));
        return Object.fromEntries(changing.map((name) => [name, eb.ref(`excluded.${name}`)]));
      }),
    ),
);

function selecting<Args extends object>(narrow: Narrow<Args>): Query<Args> {
  return query((db: Db, args: Args) =>
    narrow(db.selectFrom('workflowSteps').select(columns.names as (keyof StepState)[]), args, db),
  );
}

function finder<Args extends object>(narrow: Narrow<Args>): Finder<Args> {
  const find = selecting(narrow);
  return async (tx, args) => (await find.tuples(tx, args)).map((tuple) => columns.fromTuple(tuple));
}

interface InRun {
  readonly runId: string;
}
export interface StepPlace extends InRun {
  readonly position: number;
}
interface Limited {
  readonly limit: number;
}
interface Open {
  readonly status: StepState['status'];
  readonly kind: StepKind;
}
interface At {
  readonly now: string;
}

const ofRun = (select: Select, { runId }: InRun): Select => select.where('workflowRunId', '=', runId);
const open = (select: Select, wanted: Open): Select =>
  select.where('since', 'is not', null).where('status', '=', wanted.status).where('kind', '=', wanted.kind);
const firstBy = (select: Select, column: 'claimableAt' | 'dueAt', limit = 1): Select =>
  select.where(column, 'is not', null).orderBy(column).limit(atMost(limit));
const placed: Narrow<StepPlace> = (select, place) =>
  ofRun(select, place).where('position', '=', place.position);
const selectPlaced = selecting(placed);
const dueInRun = finder<InRun & At>((select, args) => ofRun(select, args).where('dueAt', '<=', args.now));
const overdue = (select: Select, { kind: wanted, now }: Pick<Open, 'kind'> & At): Select =>
  select.where('kind', '=', wanted).where('dueAt', '<=', now);

/** A wait that has timed out has failed its run, whether or not anybody has written that down. */
function ofLiveRuns(select: Select, db: Db, { now }: At): Select {
  const timedOut = overdue(db.selectFrom('workflowSteps'), { kind: 'wait-for-event', now });
  return select.where('workflowRunId', 'not in', timedOut.select('workflowRunId'));
}

const WORKED: readonly StepKind[] = ['capability', 'external'];

const tally = query((db: Db, args: At) => {
  const { now } = args;
  const live = ofLiveRuns(db.selectFrom('workflowSteps'), db, args);
  const worked = live.where('kind', 'in', WORKED);
  const held = worked.where('since', 'is not', null);
  const claimable = worked.where('claimableAt', '<=', now);
  const running = held.where('status', '=', 'running');
  const timers = overdue(live, { kind: 'wait-timer', now });
  const count = (select: Select): SelectQueryBuilder<Tables, 'workflowSteps', { count: number }> =>
    select.select(({ fn }) => fn.countAll<number>().as('count'));
  return db.selectNoFrom([
    count(claimable).as('ready'),
    count(running.where('dueAt', '>', now)).as('running'),
    count(running.where('dueAt', '<=', now).where('repeatable', '=', 0)).as('lapsed'),
    count(held.where('status', '=', 'needs-decision')).as('undecided'),
    count(open(live, { status: 'waiting', kind: 'human-gate' })).as('gates'),
    claimable.select(({ fn }) => fn.min('claimableAt').as('at')).as('readySince'),
    timers.select(({ fn }) => fn.min('dueAt').as('at')).as('dueSince'),
  ]);
});

/** The runs with a capability step that can start, the longest waiting first. */
const runsWithWork = selectRows((db: Db, { now }: At) =>
  db
    .selectFrom('workflowSteps')
    .select(({ fn }) => ['workflowRunId as id', fn.max<string>('claimableAt').as('newestAt')])
    .where('kind', '=', 'capability')
    .where('claimableAt', '<=', now)
    .groupBy('workflowRunId')
    .orderBy(({ fn }) => fn.min('claimableAt')),
);

export interface OpenSteps {
  readonly ready: number;
  readonly running: number;
  readonly forPerson: number;
  /** Since when the oldest ready step or overdue timer has waited. */
  readonly oldest: string | undefined;
}

export const workflowSteps = {
  save(tx: Transaction, step: StepState): void {
    const key = `${step.position} ${step.workflowRunId}`;
    upsert.sendRow(tx, columns.toTuple(step, Number.POSITIVE_INFINITY), key);
  },

  at: finder(placed),
  async atEach(tx: Transaction, places: readonly StepPlace[]): Promise<StepState[]> {
    return (await selectPlaced.tuplesForEach(tx, places)).map((tuple) => columns.fromTuple(tuple));
  },
  all: finder<InRun>(ofRun),
  /** The earliest first. Ties go by position, which the index does not hold, so that both engines agree. */
  async due(tx: Transaction, args: InRun & At): Promise<StepState[]> {
    const at = ({ dueAt }: StepState): number => Date.parse(dueAt as string);
    return (await dueInRun(tx, args)).sort((a, b) => at(a) - at(b) || a.position - b.position);
  },
  nextDue: finder<InRun & At>((select, args) =>
    firstBy(ofRun(select, args).where('dueAt', '>', args.now), 'dueAt'),
  ),
  /** In the order of the definition. */
  openInRun: finder<InRun & Open & Limited & { after: number }>((select, args) =>
    open(ofRun(select, args), args)
      .where('position', '>', args.after)
      .orderBy('position')
      .limit(atMost(args.limit)),
  ),

  nextOfKind: finder<Pick<Open, 'kind'> & Limited>((select, args) =>
    firstBy(select.where('kind', '=', args.kind), 'claimableAt', args.limit),
  ),
  nextInQueue: finder<{ queue: string } & Limited>((select, args) =>
    firstBy(select.where('channel', '=', args.queue), 'claimableAt', args.limit),
  ),
  nextDueOfKind: finder<Pick<Open, 'kind'>>((select, args) =>
    firstBy(select.where('kind', '=', args.kind), 'dueAt'),
  ),
  /** Those that got their status after this time, which only a clock that has gone back can make true. */
  changedAfter: finder<{ time: string } & Limited>((select, args) =>
    select.where('since', '>', args.time).limit(atMost(args.limit)),
  ),
  /** Keeps a run that cannot be loaded from standing at the head of every queue. */
  withdraw: change((db: Db, { runId }: InRun) =>
    db.updateTable('workflowSteps').set({ claimableAt: null }).where('workflowRunId', '=', runId),
  ),
  overdue: finder<Pick<Open, 'kind'> & At & Limited>((select, args) =>
    overdue(select, args).orderBy('dueAt').limit(atMost(args.limit)),
  ),

  runsWithWork,

  async tally(tx: Transaction, now: string): Promise<OpenSteps> {
    const [row] = await tally.rows(tx, { now });
    return {
      ready: Number(row?.ready),
      running: Number(row?.running),
      forPerson: Number(row?.lapsed) + Number(row?.undecided) + Number(row?.gates),
      oldest: [row?.readySince, row?.dueSince].filter((at) => typeof at === 'string').sort()[0],
    };
  },
};
