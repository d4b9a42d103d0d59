about: The pipeline is told to stop with a change in hand.
rows: 20
steps:
  - {at: 10s, op: update, id: 1}
  - {at: 1m10s, op: update, id: 2}
  - {at: 1m20s, op: update, id: 8}
  - {at: 1m25s, op: insert, id: 101}
  - {at: 1m50s, op: update, id: 9}
faults:
  - {at: 1m5s, fault: stop, when: undelivered}
