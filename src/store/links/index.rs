//! The word index behind search and `reuse`. New links enter it later, in batches; until then they are "the tail".

use super::{LINK, key_spans};
use crate::domain::link::Link;
use crate::domain::target::Target;
use crate::domain::{Error, LinkId, Result, WorkspaceId, search};
use crate::store::db::{Conn, Engine, Param, params};
use crate::store::{Store, Write};

const INTO_WORDS: &str = "link_words (rowid, words)";

/// Makes every link part of the tail again. It voids the zones too, since engines order text differently.
pub(in crate::store) const EMPTY_THE_INDEX: &str =
    "DELETE FROM link_words; DELETE FROM link_parts; DELETE FROM link_counts;
    UPDATE link_zones SET links = NULL; UPDATE instance SET indexed_through = 0";

pub(super) enum Wanted {
    All { prefixes: Vec<String>, whole: Vec<String> },
    Any(Vec<String>),
}

/// What is left to do in the background.
pub struct Backlog {
    /// About how many links are in the tail.
    pub tail: i64,
    pub next_link: LinkId,
    pub has_void_zones: bool,
}

/// The sort keys below `before` of the indexed links that have these terms, newest first.
pub(super) async fn find(conn: &mut Conn, wanted: Wanted, before: i64, limit: usize) -> Result<Vec<i64>> {
    // Terms hold only letters, digits and emoji, so quoting them is enough.
    let (sql, quote, prefix, and, or) = match conn.engine() {
        Engine::Sqlite => {
            ("SELECT rowid FROM link_words WHERE link_words MATCH ? AND rowid < ? ORDER BY rowid DESC LIMIT ?", '"', "*", " AND ", " OR ")
        }
        // `+ 0` keeps the planner from walking the whole table in order for a rare word.
        Engine::Postgres => (
            "SELECT rowid FROM link_words WHERE array_to_tsvector(string_to_array(words, ' ')) @@ CAST(? AS tsquery)
             AND rowid + 0 < ? ORDER BY rowid + 0 DESC LIMIT ?",
            '\'', ":*", " & ", " | ",
        ),
    };
    let (prefixes, whole, joiner) = match wanted {
        Wanted::All { prefixes, whole } => (prefixes, whole, and),
        Wanted::Any(whole) => (Vec::new(), whole, or),
    };
    let quoted = |term: &String| format!("{quote}{term}{quote}");
    let mut query: Vec<String> = whole.iter().map(quoted).collect();
    for start in prefixes {
        query.push(match few_completions(conn, &start).await? {
            Some(terms) if terms.is_empty() => return Ok(Vec::new()),
            Some(terms) => format!("({})", terms.iter().map(quoted).collect::<Vec<_>>().join(or)),
            None => quoted(&start) + prefix,
        });
    }
    conn.all(sql, params![query.join(joiner), before, limit]).await
}

/// The terms that begin with `start`, if SQLite has few. It reads a whole term's links only as they are needed,
/// but first gathers all of a prefix's, at seven times the cost.
async fn few_completions(conn: &mut Conn, start: &str) -> Result<Option<Vec<String>>> {
    const FEW: usize = 12;
    if conn.engine() != Engine::Sqlite {
        return Ok(None);
    }
    let sql = "WITH RECURSIVE found (term) AS (
            SELECT (SELECT term FROM link_terms WHERE term >= ?1 LIMIT 1)
            UNION ALL
            SELECT (SELECT t.term FROM link_terms t WHERE t.term >= found.term || char(1) LIMIT 1)
            FROM found WHERE instr(found.term, ?1) = 1
        ) SELECT term FROM found WHERE instr(term, ?1) = 1 LIMIT ?2";
    let terms: Vec<String> = conn.all(sql, params![start, FEW]).await?;
    Ok((terms.len() < FEW).then_some(terms))
}

/// The parts that may hold sort keys below `before`, each with its lowest and highest, in falling order of that.
pub(super) async fn parts(
    conn: &mut Conn,
    workspace: WorkspaceId,
    before: i64,
) -> Result<Vec<(i64, i64, i64)>> {
    let sql = "SELECT part, first_key, last_key FROM link_parts WHERE workspace_id = ? AND first_key < ?
               ORDER BY last_key DESC";
    conn.all(sql, params![workspace, before]).await
}

async fn widen_parts(tx: &mut Conn, links: &[Link]) -> Result<()> {
    const WIDEN: &str = "ON CONFLICT (workspace_id, part) DO UPDATE SET
        first_key = CASE WHEN excluded.first_key < p.first_key THEN excluded.first_key ELSE p.first_key END,
        last_key = CASE WHEN excluded.last_key > p.last_key THEN excluded.last_key ELSE p.last_key END";
    let spans = key_spans(links, |link| (link.workspace, search::part_of(link.id)));
    let rows =
        spans.into_iter().map(|((workspace, part), (first, last))| params![workspace, part, first, last]);
    tx.insert("link_parts AS p (workspace_id, part, first_key, last_key)", WIDEN, rows.collect())
        .await
        .map(drop)
}

fn word_row(link: &Link) -> Vec<Param> {
    params![link.sort_key(), search::document(link)]
}

impl Store {
    pub async fn backlog(&self) -> Result<Backlog> {
        let sql = "SELECT next_link_id - 1 - indexed_through, next_link_id,
                          (SELECT min(workspace_id) FROM link_zones WHERE links IS NULL) IS NOT NULL FROM instance";
        let (tail, next_link, has_void_zones) = self.links.read().await?.one(sql, params![]).await?;
        Ok(Backlog { tail, next_link, has_void_zones })
    }

    /// Moves the oldest links of the tail into the index.
    pub async fn index_some(&self) -> Result<()> {
        // Creations wait meanwhile, and PostgreSQL's index is the slower one.
        let most: usize = if self.engine() == Engine::Sqlite { 2000 } else { 1000 };
        let mut write = self.write().await?;
        let sql = format!("SELECT {LINK} FROM links l WHERE l.id > ? ORDER BY l.id LIMIT ?");
        let mut links: Vec<Link> = write.tx.all(&sql, params![write.indexed_through, most]).await?;
        let through = links.get(most - 1).map_or(write.next_link.0 - 1, |last| last.id.0);
        widen_parts(&mut write.tx, &links).await?;
        write.count(&links.iter().collect::<Vec<_>>(), 1).await?;
        let rows = tokio::task::spawn_blocking(move || {
            // SQLite starts a new segment whenever a rowid is lower than the last.
            links.sort_by_key(Link::sort_key);
            links.iter().map(word_row).collect()
        });
        write.tx.insert(INTO_WORDS, "", rows.await.map_err(Error::internal)?).await?;
        write.tx.execute("UPDATE instance SET indexed_through = ?", params![through]).await?;
        write.commit().await.map(drop)
    }
}

impl Write {
    pub(super) async fn reindex(&mut self, link: &Link) -> Result<()> {
        if link.id > self.indexed_through {
            return Ok(());
        }
        self.tx.insert(INTO_WORDS, "", vec![word_row(link)]).await?;
        self.count(&[link], 1).await
    }

    pub(super) async fn unindex(&mut self, links: &[Link]) -> Result<()> {
        let indexed: Vec<&Link> = links.iter().filter(|link| link.id <= self.indexed_through).collect();
        if indexed.is_empty() {
            return Ok(());
        }
        let keys: Vec<i64> = indexed.iter().map(|link| link.sort_key()).collect();
        self.tx.execute("DELETE FROM link_words WHERE rowid IN [?]", params![keys]).await?;
        self.count(&indexed, -1).await
    }

    /// A workspace's links to any of these targets, oldest first.
    pub async fn links_to(&mut self, workspace: WorkspaceId, targets: &[&Target]) -> Result<Vec<Link>> {
        const TERMS_AT_ONCE: usize = 100;
        const MOST_FOUND: usize = 20_000;
        let mut keys = Vec::new();
        for targets in targets.chunks(TERMS_AT_ONCE) {
            let terms = targets.iter().map(|target| search::target_entry(workspace, target)).collect();
            keys.extend(find(&mut self.tx, Wanted::Any(terms), i64::MAX, MOST_FOUND).await?);
        }
        let sql = format!(
            "SELECT {LINK} FROM links l WHERE l.workspace_id = ? AND l.sort_key IN [?]
             UNION ALL SELECT {LINK} FROM links l WHERE l.id > ? AND +l.workspace_id = ? AND l.target IN [?]"
        );
        let targets: Vec<String> = targets.iter().map(|target| target.as_str().to_owned()).collect();
        let params = params![workspace, keys, self.indexed_through, workspace, targets];
        let mut links: Vec<Link> = self.tx.all(&sql, params).await?;
        links.sort_by_key(Link::sort_key);
        Ok(links)
    }
}
