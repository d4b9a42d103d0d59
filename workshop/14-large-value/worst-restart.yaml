name: after-a-restart
about: While the consumer is down, one update leaves a large value alone, and a later one replaces it.
replica_identity: default
payload_bytes: 8000
rows: 2
steps:
  - {at: 20s, op: update, id: 1, payload: keep}
  - {at: 30s, op: update, id: 1}
  - {at: 1m, op: update, id: 2, payload: keep}
faults:
  - {at: 10s, fault: kill, for: 30s}
