about: A transaction writes each row several times, so only the order of its changes says how the row ends.
rows: 3
steps:
  - {at: 10s, txn: a, op: insert, id: 7}
  - {at: 10s, txn: a, op: delete, id: 7}
  - {at: 10s, txn: a, op: delete, id: 1}
  - {at: 10s, txn: a, op: insert, id: 1}
  - {at: 10s, txn: a, op: update, id: 2}
  - {at: 10s, txn: a, op: update, id: 2}
  - {at: 10s, txn: a, op: update, id: 3}
  - {at: 10s, txn: a, op: delete, id: 3}
  - {at: 10s, txn: a, op: insert, id: 8}
  - {at: 10s, txn: a, op: update, id: 8}
  - {at: 10s, txn: a, op: commit}
