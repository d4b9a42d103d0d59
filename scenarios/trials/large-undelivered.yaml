about: The pipeline is killed when it has delivered most of a transaction that is larger than its batches.
rows: 2
steps:
  - {at: 10s, op: update, id: 1}
  - {at: 1m40s, op: insert, id: 3..13002}
  - {at: 2m10s, op: update, id: 2}
faults:
  - {at: 1m30s, fault: kill, when: undelivered}
