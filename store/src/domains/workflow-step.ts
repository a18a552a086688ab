import { type Kysely, type SelectQueryBuilder, sql } from 'kysely';
import * as Type from 'typebox';
import {
  FreeForm,
  Id,
  Nullable,
  OneOf,
  type StepDefinition,
  Timestamp,
  UNDO_SUFFIX,
  WorkflowStep,
} from '#protocol';
import { RowInsert, selectForEach } from '../batches.ts';
import { Columns } from '../columns.ts';
import { atMost, change, query, type Row, select as selectRows } from '../query.ts';
import type { Transaction } from '../transaction.ts';
import { runLock } from './workflow.ts';

/** `function` is the function itself, as the step that its worker holds. No caller sees it. */
export type AnyStepKind = WorkflowStep['kind'] | 'function';

/** What a step is to do. */
export interface StepSpec extends Partial<Omit<StepDefinition, 'kind'>> {
  readonly undo?: boolean;
  readonly childId?: string;
}

const { key, status, attempts, dueAt, approvalId, error } = WorkflowStep.properties;
const time = Nullable(Timestamp(''));
const text = Nullable(Type.String());
const id = Id('');

/** A step has no row until something happens to it. */
const StepState = Type.Object({
  workflowRunId: id,
  /** In a function, the revision at which it was opened. */
  position: Type.Integer(),
  key,
  kind: OneOf<AnyStepKind>([], ''),
  /** The queue of an external step or a function, or the type that an event wait wants. */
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
  /** Who can claim it: '' for a graph's workers, or the id of a function. */
  line: Type.String(),
  /** The lower is claimed first. */
  rank: Type.Integer(),
  claimToken: Nullable(id),
  workerId: text,
  approvalId,
  error,
  /** When its attempt has taken too long, however often the lease is renewed. */
  deadline: time,
  /** A function's steps have no definition to hold this, and a graph's have it here once a reference in it is filled. */
  spec: Nullable(Type.Unsafe<StepSpec>(FreeForm(''))),
  /** These two are set for a function's steps only. The revision is 0 until the step's first change. */
  revision: Nullable(Type.Integer()),
  endedAt: time,
});
export type StepState = Type.Static<typeof StepState>;

type Tables = { workflowSteps: Row<StepState> };
type Db = Kysely<Tables>;
type Select = SelectQueryBuilder<Tables, 'workflowSteps', object>;
type Narrow<Args> = (select: Select, args: Args) => Select;
type Finder<Args> = (tx: Transaction, args: Args) => Promise<StepState[]>;

export const stepColumns = new Columns<StepState>('workflowSteps', StepState, {
  key: ['workflowRunId', 'position'],
});
const FIXED = new Set(['workflowRunId', 'position', 'key', 'kind', 'line']);

const upsert = new RowInsert('workflowSteps', stepColumns.stored, {
  onConflict: (insert) =>
    insert.onConflict((conflict) =>
      conflict.columns(['workflowRunId', 'position']).doUpdateSet((eb) => {
        const changing = stepColumns.names.filter((name) => !FIXED.has(name));
        return Object.fromEntries(changing.map((name) => [name, eb.ref(`excluded.${name}`)]));
      }),
    ),
});

const whole = (db: Db): Select =>
  db.selectFrom('workflowSteps').select(stepColumns.names as (keyof StepState)[]);

function finder<Args extends object>(narrow: Narrow<Args>): Finder<Args> {
  const find = query((db: Db, args: Args) => narrow(whole(db), args));
  return async (tx, args) => (await find.tuples(tx, args)).map((tuple) => stepColumns.fromTuple(tuple));
}

function finderForEach<Args extends readonly unknown[]>(
  types: Parameters<typeof selectForEach<Tables, Args>>[0],
  narrow: Narrow<Args>,
): Finder<readonly Args[]> {
  const find = selectForEach(types, (db: Db, args: Args) => narrow(whole(db), args));
  return async (tx, each) => (await find(tx, each)).map((tuple) => stepColumns.fromTuple(tuple));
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
  readonly kind: AnyStepKind;
}
interface At {
  readonly now: string;
}

const ofRun = (select: Select, { runId }: InRun): Select => select.where('workflowRunId', '=', runId);
const open = (select: Select, wanted: Open): Select =>
  select.where('since', 'is not', null).where('status', '=', wanted.status).where('kind', '=', wanted.kind);
const firstDue = (select: Select): Select =>
  select.where('dueAt', 'is not', null).orderBy('dueAt').limit(atMost(1));

const placed: Narrow<StepPlace> = (select, place) =>
  ofRun(select, place).where('position', '=', place.position);
const named: Narrow<InRun & { key: string }> = (select, args) =>
  ofRun(select, args).where('revision', 'is not', null).where('key', '=', args.key);
const dueInRun = finder<InRun & At>((select, args) => ofRun(select, args).where('dueAt', '<=', args.now));
const overdue = (select: Select, { kind: wanted, now }: Pick<Open, 'kind'> & At): Select =>
  select.where('kind', '=', wanted).where('dueAt', '<=', now);

/** A wait that has timed out has failed its graph's run, whether or not anybody has written that down. */
function ofLiveRuns(select: Select, db: Db, { now }: At): Select {
  const timedOut = overdue(db.selectFrom('workflowSteps'), { kind: 'wait-for-event', now });
  return select.where(
    'workflowRunId',
    'not in',
    timedOut.where('revision', 'is', null).select('workflowRunId'),
  );
}

/** Of a running step: what comes at its `dueAt` is the end of its lease, and not of its time. */
export const endsByLapse = sql<boolean>`("deadline" is null or "deadline" > "dueAt")`;

const WORKED: readonly AnyStepKind[] = ['capability', 'external', 'code', 'function'];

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
    count(running.where('dueAt', '>', now).where('kind', '!=', 'function')).as('running'),
    count(running.where('dueAt', '<=', now).where('repeatable', '=', 0).where(endsByLapse)).as('lapsed'),
    count(held.where('status', '=', 'needs-decision')).as('undecided'),
    count(open(live, { status: 'waiting', kind: 'human-gate' })).as('gates'),
    claimable.select(({ fn }) => fn.min('claimableAt').as('at')).as('readySince'),
    timers.select(({ fn }) => fn.min('dueAt').as('at')).as('dueSince'),
  ]);
});

/** The runs with a capability step that can start on this machine, the longest waiting first. */
const runsWithWork = selectRows((db: Db, { now, machine }: At & { machine: string | null }) =>
  db
    .selectFrom('workflowSteps')
    .select(({ fn }) => ['workflowRunId as id', fn.max<string>('claimableAt').as('newestAt')])
    .where('kind', '=', 'capability')
    .where('claimableAt', '<=', now)
    .groupBy('workflowRunId')
    .having(
      sql<boolean>`exists (select 1 from "workflowRuns" where "id" = "workflowRunId" and ("machine" is null or "machine" = ${machine}))`,
    )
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
    upsert.send(tx, stepColumns.toTuple(step, Number.POSITIVE_INFINITY), runLock(step.workflowRunId), key);
  },

  at: finder(placed),
  atEach: finderForEach<[runId: string, position: number]>(['text', 'bigint'], (select, [runId, position]) =>
    placed(select, { runId, position }),
  ),
  all: finder<InRun>(ofRun),
  /** Of a function. */
  named: finder(named),
  namedEach: finderForEach<[runId: string, key: string]>(['text', 'text'], (select, [runId, name]) =>
    named(select, { runId, key: name }),
  ),
  page: finder<InRun & Limited & { after: number }>((select, args) =>
    ofRun(select, args).where('position', '>', args.after).orderBy('position').limit(atMost(args.limit)),
  ),
  pageOfOpen: finder<InRun & Limited & { after: number }>((select, args) =>
    ofRun(select, args)
      .where('since', 'is not', null)
      .where(sql`"position" + 0`, '>', args.after)
      .orderBy(sql`"position" + 0`)
      .limit(atMost(args.limit)),
  ),
  /** In no order. */
  someOpen: finder<InRun & Limited>((select, args) =>
    ofRun(select, args).where('since', 'is not', null).orderBy('status').limit(atMost(args.limit)),
  ),
  /** Of a function, and not counting its undos. */
  lastEnded: finder<InRun>((select, args) =>
    ofRun(select, args)
      .where('revision', '>', 0)
      .where(sql`"status" || ''`, 'in', ['succeeded', 'failed'])
      .where('key', 'not like', `%${UNDO_SUFFIX}`)
      .orderBy('revision', 'desc')
      .limit(atMost(1)),
  ),
  /** The earliest first. Ties go by position, which the index does not hold, so that both engines agree. */
  async due(tx: Transaction, args: InRun & At): Promise<StepState[]> {
    const at = ({ dueAt }: StepState): number => Date.parse(dueAt as string);
    return (await dueInRun(tx, args)).sort((a, b) => at(a) - at(b) || a.position - b.position);
  },
  nextDue: finder<InRun & At>((select, args) =>
    firstDue(ofRun(select, args).where('dueAt', '>', args.now).where('kind', '!=', 'function')),
  ),
  /** In the order of the definition. */
  openInRun: finder<InRun & Open & Limited & { after: number }>((select, args) =>
    open(ofRun(select, args), args)
      .where('position', '>', args.after)
      .orderBy('position')
      .limit(atMost(args.limit)),
  ),

  nextDueOfKind: finder<Pick<Open, 'kind'>>((select, args) => firstDue(select.where('kind', '=', args.kind))),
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
