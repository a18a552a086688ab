id: release
name: Release
steps:
  - key: build
    kind: capability
    capability: process/exec
    input:
      argv: [tar, -chf, { $from: /input/archive }, examples/release.yaml]
    timeoutMs: 60000

  - key: checksum
    kind: external
    dependsOn: [build]
    queue: checksums
    input: { path: { $from: /input/archive } }
    idempotent: true
    retry: { maxAttempts: 3, backoffMs: 500 }

  - key: sign-off
    kind: human-gate
    dependsOn: [checksum]
    prompt: Publish this build?

  - key: cool-off
    kind: wait-timer
    dependsOn: [sign-off]
    durationMs: 1000

  - key: live
    kind: wait-for-event
    dependsOn: [cool-off]
    eventType: deployed
    timeoutMs: 3600000
