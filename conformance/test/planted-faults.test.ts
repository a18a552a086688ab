import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { runConformance } from 'holon-runtime/conformance';

/** Each fault of faulty-server.mjs, a case that has to catch it, and what that case has to say. */
const catches = {
  'gate left open': ['handshake/gate-is-closed-before-it', /expected "connection"/],
  'widened allowlist': ['remote/stdio-scope', /remote_forbidden/],
  'token ignored': ['remote/stdio-with-a-token-is-remote', /not_initialized/],
  'dead counter': ['handshake/counters-cover-what-came-before', /malformedFrames: expected 1, got 0/],
  'dropped error': ['frames/bad-utf8', /Timed out/],
  'missing field': ['goal/defaults', /updatedAt is required/],
  'wrong code': ['goal/unknown-and-taken-ids', /has the code 2001/],
  'lost page': ['paging/every-record-once', /at least 4 pages/],
  'rounded id': ['frames/large-integer-ids', /9007199254740993/],
  'raw U+2028': ['text/comes-back-as-sent', /U\+2028/],
  'noise on stdout': ['handshake/answer', /not JSON/],
  'notifications answered': ['frames/notifications-get-no-reply', /Expected the reply to/],
  'cancel ignored': ['waiting/cancel', /Timed out/],
  'operationId ignored': ['operation/a-repeat-returns-the-first-result', /\$exactly/],
  'never waits': ['waiting/woken-by-another-process', /No reply was due/],
  'unknown fields accepted': ['goal/bad-params', /Expected the error/],
  'nothing on disk': ['operation/survives-a-kill', /\$exactly/],
  'exits at end of input': ['flow/end-of-input-answers-everything', /ended while a reply was due/],
};

await describe('the suite catches a planted fault', { concurrency: 3 }, () => {
  for (const [fault, [filter, complaint]] of Object.entries(catches)) {
    test(fault, async () => {
      const against = async (planted, timeoutMs) => {
        const command = [process.execPath, 'conformance/test/faulty-server.mjs', planted];
        return (await runConformance({ command, filter, timeoutMs })).results[0];
      };
      // The same server without the fault passes, so it is the fault that fails the case.
      const clean = await against('none', 60_000);
      assert.equal(clean.status, 'passed', clean.message);
      const { status, message, transcript } = await against(
        fault,
        complaint.test('Timed out') ? 2 * clean.durationMs : 60_000,
      );
      assert.equal(status, 'failed');
      assert.match(message, complaint);
      assert(transcript.some((line) => line.includes('->')));
    });
  }
});
