about: Its connections are cut half-way through a transaction.
rows: 20
steps:
  - {at: 10s, op: update, id: 1}
  - {at: 1m10s, txn: a, op: update, id: 2..7}
  - {at: 1m10s, txn: a, op: commit}
  - {at: 1m20s, op: update, id: 8}
  - {at: 1m25s, op: insert, id: 101}
  - {at: 2m10s, op: update, id: 9}
faults:
  - {at: 1m5s, fault: cut, when: mid_transaction, for: 1m}
