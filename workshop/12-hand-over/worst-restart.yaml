name: after-a-restart
about: The consumer is killed long after its first copy, and while it is down a row changes twice.
rows: 2
steps:
  - {at: 20s, op: update, id: 1}
  - {at: 30s, op: update, id: 1}
  - {at: 1m, op: update, id: 2}
faults:
  - {at: 10s, fault: kill, for: 30s}
