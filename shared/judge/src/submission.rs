//! The judge's input for callers that assemble it themselves.

use std::path::Path;

use ddc_core::account::WorkerAccount;
use ddc_core::contract::Contract;
use ddc_core::evidence::{CheckResult, Digest};
use ddc_core::failure::Failure;
use ddc_core::goal::Review;
use ddc_workspace::{Comparison, Span, UserSecrets, View, Workspace};

use crate::case::Case;
use crate::mechanical::ReviewRequest;
use crate::review::{Examined, Judge};
use crate::work::{ApprovedChanges, ChangeHistory, JudgedWork, Secrets, TestApproval};

pub struct Submission<'a> {
    pub contract: &'a Contract,
    pub account: &'a WorkerAccount,
    pub case: Case,
    pub site: Option<WorkLocation<'a>>,
}

#[derive(Clone, Copy)]
pub struct WorkLocation<'a> {
    pub root: &'a Path,
    pub dir: &'a Path,
    pub view: Option<&'a View>,
    pub opening_checks: &'a [CheckResult],
    pub history: Option<WorkHistory<'a>>,
}

#[derive(Clone, Copy)]
pub struct WorkHistory<'a> {
    pub workspace: &'a Workspace,
    pub start: Digest,
    pub end: Digest,
    pub changes: &'a Comparison,
    pub unapproved: &'a Comparison,
    pub has_approval: bool,
    pub secrets: &'a UserSecrets<'a>,
}

impl Judge<'_> {
    pub async fn review(&self, submission: Submission<'_>) -> Result<Review, Failure> {
        self.conclude(self.examine(submission).await?).await
    }

    pub async fn examine(&self, submission: Submission<'_>) -> Result<Examined, Failure> {
        let Submission { contract, account, case, site } = submission;
        // Every path starts with the empty one.
        let rewritten_tests = &[String::new()];
        let work = site.map(|site| JudgedWork {
            root: site.root,
            relative_dir: site.dir.strip_prefix(site.root).unwrap_or(Path::new("")),
            view: site.view,
            opening_checks: site.opening_checks,
            history: site.history.map(|history| ChangeHistory {
                workspace: history.workspace,
                span: Span { before: history.start, after: history.end },
                changes: history.changes.clone(),
                secrets: Secrets::Borrowed(history.secrets),
                approved: history.has_approval.then(|| ApprovedChanges {
                    approval: TestApproval { rewritten_tests, ..TestApproval::default() },
                    covered: history.changes.clone(),
                    later: history.unapproved.clone(),
                    later_start: None,
                }),
            }),
        });
        self.gather_evidence(ReviewRequest { contract, account, case, work: work.as_ref() }).await
    }
}
