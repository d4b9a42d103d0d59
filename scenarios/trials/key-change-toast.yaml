about: A row's key changes and its large value is left alone, so the log has that value only under the old key.
replica_identity: default
payload_bytes: 8000
rows: 1
steps:
  - {at: 10s, op: rekey, id: 1, to: 10, payload: keep}
