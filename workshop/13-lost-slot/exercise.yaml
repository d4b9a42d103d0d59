minutes: 8
file: consumer.star
kind: consumer
trials: [drop-slot-mid-snapshot, kill-idle, drop-slot-idle]
hints:
  - Where in the log does a new slot begin? Where had the old one got to?
  - A fresh copy puts the rows right. Can it tell the auditors that a row was deleted, or changed twice?
  - No code can bring those changes back. Call fail("why"), but only if the copy had finished and the slot is gone.
learned: >-
  A lost slot is lost history, and a new one only hides that. Stop, and let a person decide. Where only the
  final state matters, a fresh copy is the remedy. To lose fewer slots, alert on their lag, and from PostgreSQL 17
  make them failover slots.
