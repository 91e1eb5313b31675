-- Links whose clicks up to `cutoff` are erased but not yet purged. It lives beside the links, so that it
-- commits with their deletion.
CREATE TABLE erasures (link_id INTEGER PRIMARY KEY, workspace_id BIGINT NOT NULL, cutoff BIGINT NOT NULL);

CREATE INDEX erasures_by_workspace ON erasures (workspace_id, cutoff);

CREATE INDEX links_undated ON links (id, workspace_id, domain_id, undated_clicks) WHERE undated_clicks > 0;
