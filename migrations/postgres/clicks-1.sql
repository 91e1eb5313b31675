-- One row. Upkeep commits only if `version` is still what it read, so of two nodes just one wins.
CREATE TABLE click_state (
    version BIGINT NOT NULL,
    keeper BIGINT NOT NULL,
    kept_at BIGINT NOT NULL,
    next_page BIGINT NOT NULL,
    undated_through BIGINT NOT NULL
);

INSERT INTO click_state VALUES (0, 0, 0, 1, 0);

-- The last block that each process stored. It outlives the block, so that a retry adds nothing.
CREATE TABLE click_writers (id BIGINT PRIMARY KEY, sequence BIGINT NOT NULL, seen_at BIGINT NOT NULL);

-- The tail: clicks in the order they came, until they are folded.
CREATE TABLE click_blocks (
    id BIGINT PRIMARY KEY,
    made_at BIGINT NOT NULL,
    row_count BIGINT NOT NULL,
    data BYTEA NOT NULL
);

CREATE INDEX click_blocks_by_age ON click_blocks (made_at, id, row_count);

-- Folded clicks of one workspace and UTC day, in order of link.
CREATE TABLE click_pages (
    id BIGINT PRIMARY KEY,
    workspace_id BIGINT NOT NULL,
    day BIGINT NOT NULL,
    segment BIGINT NOT NULL,
    stage BIGINT NOT NULL,
    first_link BIGINT NOT NULL,
    last_link BIGINT NOT NULL,
    first_at BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    row_count BIGINT NOT NULL,
    data BYTEA NOT NULL
);

-- Holds every column but `data`, so that choosing pages never touches the table.
CREATE INDEX click_pages_by_day
    ON click_pages (workspace_id, day, first_link, last_link, first_at, last_at, row_count, segment, stage, id);
CREATE INDEX click_pages_by_stage ON click_pages (stage, day, workspace_id);

-- A packed number for each link: its folded clicks, its undated clicks or its cut-off.
CREATE TABLE click_ledger (id BIGINT PRIMARY KEY, data BYTEA NOT NULL);

-- Today's and tomorrow's.
CREATE TABLE visitor_keys (day BIGINT PRIMARY KEY, secret BYTEA NOT NULL);

CREATE TABLE unknown_codes (
    domain_id BIGINT NOT NULL,
    code TEXT NOT NULL,
    requests BIGINT NOT NULL,
    last_at BIGINT NOT NULL,
    PRIMARY KEY (domain_id, code)
);

-- The data is packed already: compressing it would only cost time.
ALTER TABLE click_blocks ALTER COLUMN data SET STORAGE EXTERNAL;
ALTER TABLE click_pages ALTER COLUMN data SET STORAGE EXTERNAL;
ALTER TABLE click_ledger ALTER COLUMN data SET STORAGE EXTERNAL;
