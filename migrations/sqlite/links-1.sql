-- One row. Every transaction that writes links locks it first, so ids and log positions follow commit order.
CREATE TABLE instance (
    code_key BLOB NOT NULL,
    secret BLOB NOT NULL,
    epoch INTEGER NOT NULL,
    position INTEGER NOT NULL,
    token INTEGER NOT NULL,
    next_link_id INTEGER NOT NULL,
    next_number INTEGER NOT NULL,
    indexed_through INTEGER NOT NULL,
    newest_key INTEGER NOT NULL
) STRICT;

-- The change log. `added` and `changed` are packed slots; `areas` are flags for what else changed.
CREATE TABLE changes (
    position INTEGER PRIMARY KEY,
    token INTEGER NOT NULL,
    made_at INTEGER NOT NULL,
    areas INTEGER NOT NULL,
    changed BLOB,
    added BLOB
) STRICT;

CREATE TABLE workspaces (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    default_domain_id INTEGER,
    created_at INTEGER NOT NULL
) STRICT;

-- A removed domain keeps its row, so that its host answers 404 and its links return with it.
CREATE TABLE domains (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL UNIQUE,
    root_redirect TEXT,
    not_found_redirect TEXT,
    removed INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE domain_workspaces (
    domain_id INTEGER NOT NULL REFERENCES domains (id),
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id),
    PRIMARY KEY (domain_id, workspace_id)
) STRICT, WITHOUT ROWID;

CREATE TABLE banned_users (user_id INTEGER PRIMARY KEY) STRICT;

CREATE TABLE blocked_hosts (host TEXT PRIMARY KEY, created_at INTEGER NOT NULL) STRICT;

-- `terms` holds every option as JSON; the four columns after it repeat the ones that lists filter by.
CREATE TABLE links (
    id INTEGER PRIMARY KEY,
    workspace_id INTEGER NOT NULL,
    creator_id INTEGER,
    domain_id INTEGER NOT NULL,
    code TEXT NOT NULL,
    aliases TEXT,
    target TEXT NOT NULL,
    title TEXT,
    tags TEXT,
    spent INTEGER NOT NULL,
    undated_clicks INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    updated_at INTEGER NOT NULL,
    terms TEXT,
    starts_at INTEGER,
    expires_at INTEGER,
    disabled INTEGER NOT NULL,
    max_clicks INTEGER,
    sort_key INTEGER NOT NULL
) STRICT;

CREATE INDEX links_newest ON links (workspace_id, sort_key);
CREATE INDEX links_on_domains ON links (workspace_id, domain_id, sort_key) WHERE domain_id <> 0;
CREATE INDEX links_with_terms ON links (workspace_id, sort_key, starts_at, expires_at, disabled, max_clicks, spent)
    WHERE terms IS NOT NULL;

-- Every code ever given out. Without a link it is a tombstone. Only custom codes have a `fold`.
-- If `target` is set, it and `creator_id` are copies from a link that has no terms, and a visit reads only this row.
CREATE TABLE codes (
    slot INTEGER PRIMARY KEY,
    code TEXT NOT NULL,
    fold INTEGER,
    workspace_id INTEGER NOT NULL,
    link_id INTEGER,
    creator_id INTEGER,
    target TEXT
) STRICT;

CREATE INDEX codes_folded ON codes (fold) WHERE fold IS NOT NULL;

CREATE TABLE link_tags (
    workspace_id INTEGER NOT NULL,
    tag TEXT NOT NULL,
    sort_key INTEGER NOT NULL,
    PRIMARY KEY (workspace_id, tag, sort_key)
) STRICT, WITHOUT ROWID;

CREATE TABLE link_history (
    link_id INTEGER NOT NULL,
    revision INTEGER NOT NULL,
    changed_at INTEGER NOT NULL,
    changed_by TEXT NOT NULL,
    changes TEXT NOT NULL,
    PRIMARY KEY (link_id, revision)
) STRICT, WITHOUT ROWID;

-- The search index, complete up to instance.indexed_through. Its rowid is the link's sort_key.
CREATE VIRTUAL TABLE link_words USING fts5 (words, content = '', contentless_delete = 1, detail = none, tokenize = ascii);
CREATE VIRTUAL TABLE link_terms USING fts5vocab (link_words, instance);

-- For each part of the search index, the lowest and the highest sort_key that it has held.
CREATE TABLE link_parts (
    workspace_id INTEGER NOT NULL,
    part INTEGER NOT NULL,
    first_key INTEGER NOT NULL,
    last_key INTEGER NOT NULL,
    PRIMARY KEY (workspace_id, part)
) STRICT, WITHOUT ROWID;

-- How many indexed links have each tag. The empty tag counts all of a workspace's.
CREATE TABLE link_counts (
    workspace_id INTEGER NOT NULL,
    tag TEXT NOT NULL,
    links INTEGER NOT NULL,
    PRIMARY KEY (workspace_id, tag)
) STRICT, WITHOUT ROWID;

-- A workspace's links after the row before, through `last_key`. The summary holds only while `links` is set.
CREATE TABLE link_zones (
    workspace_id INTEGER NOT NULL,
    last_key INTEGER NOT NULL,
    links INTEGER,
    first_made INTEGER,
    last_made INTEGER,
    least_domain INTEGER,
    greatest_domain INTEGER,
    any_disabled INTEGER,
    any_used_up INTEGER,
    last_start INTEGER,
    first_end INTEGER,
    last_end INTEGER,
    works_until INTEGER,
    least_code TEXT,
    greatest_code TEXT,
    least_title TEXT,
    greatest_title TEXT,
    least_target TEXT,
    greatest_target TEXT,
    PRIMARY KEY (workspace_id, last_key)
) STRICT, WITHOUT ROWID;

CREATE INDEX link_zones_void ON link_zones (workspace_id, last_key) WHERE links IS NULL;

CREATE TABLE replies (
    idempotency_key BLOB PRIMARY KEY,
    request_hash BLOB NOT NULL,
    made_at INTEGER NOT NULL,
    reply TEXT NOT NULL
) STRICT;

CREATE INDEX replies_by_age ON replies (made_at);
