-- A key that is no number, and whose order says nothing of a row's age.
CREATE TABLE accounts (
    id         uuid PRIMARY KEY DEFAULT gen_random_uuid(),
    email      text NOT NULL UNIQUE,
    logins     integer NOT NULL,
    payload    text,
    updated_at timestamptz DEFAULT now()
);

CREATE INDEX ON accounts (updated_at, id);
