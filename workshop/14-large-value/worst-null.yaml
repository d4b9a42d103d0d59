name: a-real-null
about: An update sets a column to NULL.
# In items, an event that leaves out the stamp counts as giving NULL for it.
schema: CREATE TABLE products (id bigint PRIMARY KEY, payload text NOT NULL, updated_at timestamptz)
tables: [products]
rows: 1
steps:
  - {at: 10s, op: update, id: 1, stamp: clear}
