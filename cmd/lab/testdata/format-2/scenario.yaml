name: early-ack
schema: uuid-key
tables:
  - accounts
rows: 4
duration: 4m
faults:
  - {at: 1m5s, fault: kill, when: undelivered}
captures:
  - {name: confirm-first, method: wal, every: 1m, confirm: before_store}
  - {name: wal, method: wal, every: 1m}
steps:
  - {at: 10s, op: update, id: 1}
  - {at: 1m10s, op: update, id: 2}
  - {at: 2m10s, op: update, id: 3}
  - {at: 3m10s, op: update, id: 4}
