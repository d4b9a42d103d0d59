about: The server crashes half-way through a transaction, while an older transaction is open.
rows: 30
steps:
  - {at: 10s, txn: old, op: update, id: 1..2}
  - {at: 20s, op: update, id: 3}
  - {at: 1m10s, txn: a, op: update, id: 4..9}
  - {at: 1m10s, txn: a, op: commit}
  - {at: 1m20s, txn: old, op: commit}
  - {at: 1m50s, op: update, id: 10}
faults:
  - {at: 1m5s, fault: crash, when: mid_transaction}
