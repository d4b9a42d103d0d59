about: Its output is blocked half-way through a transaction.
rows: 100
steps:
  - {at: 10s, op: update, id: 1}
  - {at: 1m10s, txn: a, op: update, id: 2..7}
  - {at: 1m10s, txn: a, op: commit}
  - {at: 1m20s, op: update, id: 8}
  - {at: 1m25s, op: insert, id: 101}
  - {at: 1m30s, op: update, id: 21..100}
  - {at: 1m31s, op: update, id: 12}
  - {at: 1m32s, op: update, id: 13}
  - {at: 1m33s, op: update, id: 14}
  - {at: 1m34s, op: update, id: 15}
  - {at: 1m35s, op: update, id: 16}
  - {at: 2m10s, op: update, id: 9}
faults:
  - {at: 1m5s, fault: block, when: mid_transaction, for: 1m}
