about: The pipeline is killed when it has caught up, while an older transaction is open.
rows: 30
steps:
  - {at: 5s, txn: old, op: update, id: 1..2}
  - {at: 10s, op: update, id: 3}
  - {at: 20s, txn: old, op: commit}
  - {at: 30s, op: update, id: 10}
  - {at: 35s, txn: old, op: update, id: 16..17}
  - {at: 40s, op: update, id: 18}
  - {at: 50s, txn: old, op: commit}
  - {at: 55s, op: update, id: 25}
faults: # twice, as a record of the server's own can hide an error of one byte
  - {at: 15s, fault: kill}
  - {at: 45s, fault: kill}
