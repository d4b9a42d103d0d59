about: Two schemas each have a table of the same name, with the same keys.
schema: same-name
rows: 3
steps:
  - {at: 10s, op: update, id: 1, table: east.orders}
  - {at: 20s, op: update, id: 2, table: west.orders}
  - {at: 30s, op: insert, id: 4, table: west.orders}
