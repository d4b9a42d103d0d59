about: Two schemas each have a table of the same name, with the same keys.
schema: |
  CREATE SCHEMA east;
  CREATE SCHEMA west;
  CREATE TABLE east.orders (id bigint PRIMARY KEY, quantity integer NOT NULL, updated_at timestamptz);
  CREATE TABLE west.orders (LIKE east.orders INCLUDING ALL);
tables: [east.orders, west.orders]
rows: 3
steps:
  - {at: 10s, op: update, id: 1, table: east.orders}
  - {at: 20s, op: update, id: 2, table: west.orders}
  - {at: 30s, op: insert, id: 4, table: west.orders}
