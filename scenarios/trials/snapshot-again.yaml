about: A killed pipeline starts its first copy again, when a row that it had copied is gone and the table has a hole.
rows: 100
snapshot_until: 40s
steps:
  - {at: 10s, op: delete, id: 1}
  # Empty pages and unused keys, with rows after them, all beyond what the planner knows of.
  - {at: 10s, op: insert, id: 101..1100}
  - {at: 10s, op: delete, id: 101..1090}
  - {at: 30s, op: update, id: 2}
  - {at: 1m10s, op: update, id: 4}
faults:
  - {at: 5s, fault: kill, when: mid_snapshot, for: 10s}
