name: unchanged-toast
about: An update leaves a large value alone, so the log leaves it out. A consumer must keep the value that it has.
replica_identity: default
payload_bytes: 8000 # stored out of line, by TOAST
rows: 2
duration: 2m
steps:
  - {at: 10s, op: update, id: 1, payload: keep} # only the first copy has its payload
  - {at: 20s, op: insert, id: 3}
  - {at: 70s, op: update, id: 3, payload: keep}
  # A consumer that keeps only a batch's last change of each row loses these two payloads.
  - {at: 80s, txn: a, op: insert, id: 4}
  - {at: 80s, txn: a, op: update, id: 2}
  - {at: 80s, txn: a, op: update, id: 4, payload: keep}
  - {at: 80s, txn: a, op: update, id: 2, payload: keep}
  - {at: 80s, txn: a, op: commit}
captures:
  - {name: naive, method: poll, every: 1m}
  - {name: log, method: wal}
expect:
  naive: {captured: 5, overwritten: 2, corrupt: 0}
  log: {captured: 7, corrupt: 0, before_images: 0}
