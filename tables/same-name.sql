-- Two schemas each have a table of the same name, with the same keys.
CREATE SCHEMA east;
CREATE SCHEMA west;

CREATE TABLE east.orders (
    id         bigint PRIMARY KEY,
    quantity   integer NOT NULL,
    payload    text,
    updated_at timestamptz DEFAULT now()
);

CREATE INDEX ON east.orders (updated_at, id);

CREATE TABLE west.orders (LIKE east.orders INCLUDING ALL);
