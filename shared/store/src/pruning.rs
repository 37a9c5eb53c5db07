//! Deleting what agents and tools said, from the record of old goals and from old evals.

use ddc_core::{Context, Result};
use jiff::Timestamp;
use rusqlite::{ToSql, params};

use crate::connection::Store;

const TRANSCRIPTS: &str = "FROM transcripts WHERE seq IN (SELECT seq FROM events WHERE goal_id IN
    (SELECT goal_id FROM events WHERE kind = 'pruned' UNION SELECT value FROM json_each(?)))";
const EVAL_RESULTS: &str = "FROM eval_results WHERE second <= ?";

impl Store {
    /// Takes the transcripts of these goals and of any pruned earlier, and the eval results from before the
    /// time. Returns their bytes.
    pub fn prune_transcripts(&self, goal_ids: &[String], before: Timestamp, is_dry_run: bool) -> Result<u64> {
        let (ids, second) = (serde_json::json!(goal_ids).to_string(), before.as_second());
        let sizes = format!(
            "SELECT (SELECT total(octet_length(text)) {TRANSCRIPTS}) + (SELECT total(octet_length(result)) {EVAL_RESULTS})"
        );
        let prune = || {
            let bytes: f64 = self.connection.query_row(&sizes, params![ids, second], |row| row.get(0))?;
            if !is_dry_run && bytes > 0.0 {
                self.delete_in_steps("transcripts", TRANSCRIPTS, &ids)?;
                self.delete_in_steps("eval_results", EVAL_RESULTS, &second)?;
                ddc_sqlite::shrink(&self.connection)?;
            }
            Ok::<_, rusqlite::Error>(bytes as u64)
        };
        prune().context("cannot prune the record")
    }

    fn delete_in_steps(&self, table: &str, rows: &str, parameter: &dyn ToSql) -> rusqlite::Result<()> {
        let delete = |most| format!("DELETE FROM {table} WHERE rowid IN (SELECT rowid {rows} LIMIT {most})");
        ddc_sqlite::in_steps(&self.connection, |most| self.connection.execute(&delete(most), [parameter]))
    }
}
