about: The server fails over when it has caught up.
rows: 20
steps:
  - {at: 10s, op: update, id: 1}
  - {at: 25s, op: update, id: 8} # overwritten during the fault, so a fresh copy cannot stand in for it
  - {at: 30s, op: update, id: 8}
  - {at: 35s, op: insert, id: 101}
  - {at: 50s, op: update, id: 9}
faults:
  - {at: 20s, fault: failover, for: 12s}
