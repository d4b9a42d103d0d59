about: Its output is blocked when it has caught up.
rows: 100
steps:
  - {at: 10s, op: update, id: 1}
  - {at: 30s, op: update, id: 8}
  - {at: 35s, op: insert, id: 101}
  - {at: 40s, op: update, id: 21..100}
  - {at: 41s, op: update, id: 12}
  - {at: 42s, op: update, id: 13}
  - {at: 43s, op: update, id: 14}
  - {at: 44s, op: update, id: 15}
  - {at: 45s, op: update, id: 16}
  - {at: 1m10s, op: update, id: 9}
faults:
  - {at: 20s, fault: block, for: 45s}
