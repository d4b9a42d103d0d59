about: Its slot is dropped when it has caught up, while an older transaction is open.
rows: 30
steps:
  - {at: 5s, txn: old, op: update, id: 1..2}
  - {at: 10s, op: update, id: 3}
  - {at: 20s, txn: old, op: commit}
  - {at: 30s, op: update, id: 10}
faults:
  - {at: 15s, fault: drop_slot}
