about: Rows are deleted while the pipeline is cut off, and while it is down. To copy the table again would not show that.
rows: 20
steps:
  - {at: 10s, op: update, id: 1}
  - {at: 30s, op: delete, id: 8}
  - {at: 1m10s, op: update, id: 2}
  - {at: 1m30s, op: delete, id: 9}
  - {at: 2m10s, op: update, id: 3}
faults:
  - {at: 20s, fault: cut, for: 45s}
  - {at: 1m20s, fault: kill, for: 45s}
