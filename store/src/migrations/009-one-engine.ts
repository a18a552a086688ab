import { type Kysely, sql } from 'kysely';
import { index, integer, ownedBy, text } from './schema-builder.ts';

/** The attempts of a plan's steps become the steps of an engine run, which all the runs of that plan share. */
export async function oneEngine(db: Kysely<unknown>): Promise<void> {
  await db.schema
    .alterTable('workflowRuns')
    .addColumn('kind', 'text', (column) => column.notNull().defaultTo('graph'))
    .execute();
  await db.schema
    .createTable('earlierDecisions')
    .$call(ownedBy('workflowRunId', 'workflowRuns'))
    .$call(integer('position', 'attempt'))
    .$call(text('id'))
    .execute();
  await index(db, 'earlierDecisions', ['id'], { unique: true });
  await index(db, 'earlierDecisions', ['workflowRunId', 'position', 'attempt'], { unique: true });

  await sql`insert into "workflowRuns" ("id", "kind", "definitionId", "goalId", "status", "name", "trust", "root",
      "unfinished", "active", "wireBytes", "createdAt", "updatedAt")
    select 'plan/' || "id", 'plan', "id", "goalId", 'waiting', '', 'trusted-operator', '', 0, 0, 0, "createdAt", "createdAt"
    from "plans" where "id" in (select "planId" from "runs") order by "seq"`.execute(db);

  const numbered = sql`(
    select attempt.*, 'plan/' || step."planId" as "workflowRunId", step."key", step."position",
      step."status" as "stepStatus", step."updatedAt",
      row_number() over (partition by "stepId" order by attempt."seq") as "number",
      count(*) over (partition by "stepId") as "total",
      count(case when attempt."status" = 'abandoned' then 1 end) over (partition by "stepId") as "abandoned"
    from "attempts" attempt join (
      select "id", "planId", "key", "status", "updatedAt",
        row_number() over (partition by "planId" order by "seq") - 1 as "position" from "planSteps"
    ) step on step."id" = attempt."stepId") numbered`;
  // An attempt's id was the id of its resume decision.
  await sql`insert into "earlierDecisions" ("id", "workflowRunId", "position", "attempt")
    select "id", "workflowRunId", "position", "number" from ${numbered}`.execute(db);
  // The latest attempt gives the step its state. One that is running keeps its lease, and the sixth is not repeated.
  await sql`insert into "workflowSteps" ("workflowRunId", "position", "key", "kind", "attempts", "reclaims", "repeatable",
      "workerId", "status", "since", "dueAt", "claimToken", "unmet", "failures", "leaseMs", "wireBytes")
    select "workflowRunId", "position", "key", 'capability', "total", "abandoned",
      case when "total" < 6 then "idempotent" else 0 end, "runId",
      case when "status" = 'running' then 'running' when "stepStatus" in ('pending', 'running') then 'ready' else "stepStatus" end,
      case when "stepStatus" in ('pending', 'running') then "updatedAt" end,
      case when "status" = 'running' then "leaseExpiresAt" end,
      case when "status" = 'running' then "id" end, 0, 0, 30000, 0
    from ${numbered} where "number" = "total"`.execute(db);
  await db.schema.dropTable('attempts').execute();
}
