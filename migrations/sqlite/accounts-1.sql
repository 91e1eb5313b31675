-- `email` is in lower case. A ban is a row in banned_users, which visits read too.
CREATE TABLE users (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name TEXT NOT NULL,
    email TEXT NOT NULL UNIQUE,
    password_hash TEXT NOT NULL,
    is_admin INTEGER NOT NULL,
    active INTEGER NOT NULL,
    self_registered INTEGER NOT NULL,
    created_at INTEGER NOT NULL
) STRICT;

CREATE TABLE members (
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id),
    user_id INTEGER NOT NULL REFERENCES users (id),
    role TEXT NOT NULL,
    joined_at INTEGER NOT NULL,
    PRIMARY KEY (workspace_id, user_id)
) STRICT;

CREATE INDEX members_by_user ON members (user_id);

-- Here and below, `digest` is the SHA-256 of a secret that is stored nowhere.
CREATE TABLE sign_ins (
    digest BLOB PRIMARY KEY,
    user_id INTEGER NOT NULL REFERENCES users (id),
    expires_at INTEGER NOT NULL
) STRICT;

CREATE INDEX sign_ins_by_user ON sign_ins (user_id, expires_at);

-- A key that the admin key made has no holder.
CREATE TABLE api_keys (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    name TEXT NOT NULL,
    hint TEXT NOT NULL,
    scopes TEXT NOT NULL,
    workspace_id INTEGER NOT NULL REFERENCES workspaces (id),
    holder_id INTEGER REFERENCES users (id),
    expires_at INTEGER,
    last_used_at INTEGER,
    created_at INTEGER NOT NULL
) STRICT;

CREATE INDEX api_keys_by_workspace ON api_keys (workspace_id, id);

-- One-time links. A reset names a user, an invitation a workspace and a role, and the first admin's neither.
CREATE TABLE tickets (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    digest BLOB NOT NULL UNIQUE,
    user_id INTEGER REFERENCES users (id),
    workspace_id INTEGER REFERENCES workspaces (id),
    role TEXT,
    email TEXT,
    by_admin INTEGER NOT NULL,
    issuer_id INTEGER REFERENCES users (id),
    expires_at INTEGER NOT NULL
) STRICT;
