-- Every common type. The lab gives each column its type's edge values in turn.
CREATE TYPE mood AS ENUM ('sad', 'so-so', 'glad');
CREATE DOMAIN percentage AS numeric(5,2) CHECK (VALUE BETWEEN 0 AND 100);

CREATE TABLE types (
    -- Past 2^53, where a double no longer tells neighbours apart. The lab's marker rows stay below zero.
    id         bigint PRIMARY KEY CHECK (id > 9007199254740992 OR id < 0),
    n          integer NOT NULL,
    small      smallint,
    big        bigint,
    amount     numeric,
    price      numeric(12,2),
    share      percentage,
    single     real,
    double     double precision,
    flag       boolean,
    label      text,
    code       char(3),
    name       varchar(40) DEFAULT 'unnamed', -- which must not take the place of a NULL
    mood       mood,
    token      uuid,
    bytes      bytea,
    day        date,
    clock      time,
    wall       timestamp,
    moment     timestamptz,
    span       interval,
    period     tstzrange,
    address    inet,
    doc        jsonb,
    raw        json,
    numbers    bigint[],
    tags       text[],
    payload    text,
    updated_at timestamptz DEFAULT now()
);

CREATE INDEX ON types (updated_at, id);
