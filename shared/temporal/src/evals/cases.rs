//! Sends cases to another host, with their fixtures and recordings.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_eval::{EvalCase, Monitor};
use ddc_process::Scratch;
use ddc_workspace::{ObjectSet, Workspace};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use crate::shared_store::{SharedStore, temporary_file};

#[derive(Clone, Serialize, Deserialize)]
pub struct PackedCase {
    path: PathBuf,
    domain: String,
    source: String,
    fixture: Option<PackedFixture>,
    recordings: Vec<Digest>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct PackedFixture {
    snapshot: Digest,
    pack: Digest,
}

/// The folder of each fixture that this host has fetched, so that it fetches each only once.
#[derive(Default)]
pub struct FixtureCache(RefCell<HashMap<Digest, Rc<OnceCell<PathBuf>>>>);

pub async fn pack(
    cases: &[EvalCase],
    with_recordings: bool,
    shared_store: &SharedStore,
    monitor: &dyn Monitor,
) -> Result<Vec<PackedCase>> {
    let (scratch, mut fixtures, mut packed) = (Scratch::create()?, HashMap::new(), Vec::new());
    for case in cases {
        let folder = case
            .workspace()
            .map(|folder| folder.canonicalize())
            .transpose()
            .context("cannot read a fixture")?;
        if let Some(folder) = folder.as_ref().filter(|folder| !fixtures.contains_key(*folder)) {
            fixtures.insert(
                folder.clone(),
                pack_fixture(&Workspace::open(folder, &scratch.folder("snapshots")?)?, shared_store, monitor)
                    .await?,
            );
        }
        let mut recordings = Vec::new();
        for file in case.recordings().iter().filter(|file| with_recordings && file.exists()) {
            recordings.push(put_file(file, shared_store).await?);
        }
        let (path, domain, fixture) =
            (case.path.clone(), case.domain.clone(), folder.map(|folder| fixtures[&folder]));
        packed.push(PackedCase { source: EvalCase::source(&path)?, path, domain, fixture, recordings });
    }
    Ok(packed)
}

pub async fn put_file(file: &Path, shared_store: &SharedStore) -> Result<Digest> {
    let opened = File::open(file)
        .map_err(|error| ddc_core::Error::input(format!("cannot read {}: {error}", file.display())));
    shared_store.put_file(opened?).await
}

async fn pack_fixture(
    workspace: &Workspace,
    shared_store: &SharedStore,
    monitor: &dyn Monitor,
) -> Result<PackedFixture> {
    let (snapshot, ignored) = workspace.snapshots().without_ignored(workspace.first_snapshot().await?)?;
    if !ignored.is_empty() {
        let paths = ddc_text::some_of(ignored.iter().map(|path| path.display()), 10, ", ");
        monitor.notice(&format!("Ignored files of {} do not travel: {paths}", workspace.root().display()));
    }
    let file = temporary_file()?;
    workspace.snapshots().pack(&[snapshot], &[], &mut ObjectSet::default(), &mut BufWriter::new(&file))?;
    Ok(PackedFixture { snapshot, pack: shared_store.put_file(file).await? })
}

impl PackedCase {
    /// Fetches the case's fixture into `cache`, and its recordings into `folder`.
    pub async fn unpack(
        &self,
        shared_store: &SharedStore,
        fixtures: &FixtureCache,
        cache: &Scratch,
        folder: &Path,
    ) -> Result<EvalCase> {
        let fixture = match self.fixture {
            Some(fixture) => Some(fixtures.fetch(fixture, shared_store, cache).await?),
            None => None,
        };
        let case = EvalCase::relocated(&self.source, &self.path, &self.domain, fixture, folder)?;
        for (recording, repeat) in self.recordings.iter().zip(0..) {
            shared_store
                .copy_to(*recording, &case.recording((self.recordings.len() > 1).then_some(repeat)))
                .await?;
        }
        Ok(case)
    }
}

impl FixtureCache {
    async fn fetch(
        &self,
        PackedFixture { snapshot, pack }: PackedFixture,
        shared_store: &SharedStore,
        cache: &Scratch,
    ) -> Result<PathBuf> {
        let cell = Rc::clone(self.0.borrow_mut().entry(snapshot).or_default());
        let lay_out = async || {
            let workspace =
                Workspace::open(&cache.path().join(snapshot.to_string()), &cache.folder("snapshots")?)?;
            workspace.snapshots().unpack(shared_store.get_file(pack).await?)?;
            workspace.snapshots().verify(&[snapshot], &[])?;
            workspace.check_out(snapshot).map(|_| workspace.root().to_owned())
        };
        cell.get_or_try_init(lay_out).await.cloned()
    }
}
