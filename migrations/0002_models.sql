-- A version never changes once it is published.
CREATE TABLE models (
    version integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    task text NOT NULL CHECK (task IN ('substitutes', 'links')),
    -- The revision of the snapshot that it was trained on.
    revision bigint NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- Settings, data counts and held-out figures.
    report json NOT NULL,
    chunk_count integer NOT NULL
);

-- Joined in order, a version's chunks start with the number of their format.
CREATE TABLE model_chunks (
    version integer REFERENCES models ON DELETE CASCADE,
    position integer,
    checksum bytea NOT NULL,
    bytes bytea NOT NULL,
    PRIMARY KEY (version, position)
);
-- Weights hardly compress, and trying is slow.
ALTER TABLE model_chunks ALTER bytes SET STORAGE EXTERNAL;

-- For the models that learn a vector per shopper. They are rows, so that an erasure can delete them.
CREATE TABLE shopper_vectors (
    shopper bytea,
    version integer REFERENCES models ON DELETE CASCADE,
    vector real[] NOT NULL,
    PRIMARY KEY (shopper, version)
);
CREATE INDEX ON shopper_vectors (version);

CREATE TABLE active_models (
    task text PRIMARY KEY,
    version integer NOT NULL REFERENCES models,
    previous integer REFERENCES models,
    -- Set by a rollback: new trainings are stored but not activated until it is released.
    held boolean NOT NULL DEFAULT false
);

-- What a pretrained encoder made of a title or a picture, found by a digest of that input.
CREATE TABLE encodings (
    encoder text COLLATE "C",
    digest bytea,
    vector real[] NOT NULL,
    PRIMARY KEY (encoder, digest)
);
ALTER TABLE encodings ALTER vector SET STORAGE EXTERNAL;
