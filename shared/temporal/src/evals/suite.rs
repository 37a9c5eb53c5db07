//! Cases, with their fixtures and recordings, on their way to another host.

use std::cell::RefCell;
use std::collections::HashMap;
use std::fs::File;
use std::io::BufWriter;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use ddc_core::evidence::Digest;
use ddc_core::{Context, Result};
use ddc_eval::{Case, Monitor};
use ddc_process::Scratch;
use ddc_workspace::{Reach, Workspace};
use serde::{Deserialize, Serialize};
use tokio::sync::OnceCell;

use crate::shelf::{Shelf, temporary_file};

#[derive(Clone, Serialize, Deserialize)]
pub struct PackedCase {
    path: PathBuf,
    domain: String,
    source: String,
    fixture: Option<Fixture>,
    recordings: Vec<Digest>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Fixture {
    snapshot: Digest,
    pack: Digest,
}

/// The fixtures that a host has fetched, each once.
#[derive(Default)]
pub struct Fixtures(RefCell<HashMap<Digest, Rc<OnceCell<PathBuf>>>>);

pub async fn pack(
    cases: &[Case],
    with_recordings: bool,
    shelf: &Shelf,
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
                pack_fixture(&Workspace::open(folder, &scratch.folder("snapshots")?)?, shelf, monitor)
                    .await?,
            );
        }
        let mut recordings = Vec::new();
        for file in case.recordings().iter().filter(|file| with_recordings && file.exists()) {
            recordings.push(put_file(file, shelf).await?);
        }
        let (path, domain, fixture) =
            (case.path.clone(), case.domain.clone(), folder.map(|folder| fixtures[&folder]));
        packed.push(PackedCase { source: Case::source(&path)?, path, domain, fixture, recordings });
    }
    Ok(packed)
}

pub async fn put_file(file: &Path, shelf: &Shelf) -> Result<Digest> {
    let opened = File::open(file)
        .map_err(|error| ddc_core::Error::input(format!("cannot read {}: {error}", file.display())));
    shelf.put_file(opened?).await
}

async fn pack_fixture(workspace: &Workspace, shelf: &Shelf, monitor: &dyn Monitor) -> Result<Fixture> {
    let (snapshot, left) = workspace.without_ignored(workspace.first_snapshot().await?)?;
    if !left.is_empty() {
        let paths = ddc_text::some_of(left.iter().map(|path| path.display()), 10, ", ");
        monitor.notice(&format!("Ignored files of {} do not travel: {paths}", workspace.root().display()));
    }
    let file = temporary_file()?;
    workspace.pack(&[snapshot], &[], &mut Reach::default(), &mut BufWriter::new(&file))?;
    Ok(Fixture { snapshot, pack: shelf.put_file(file).await? })
}

impl PackedCase {
    /// Its fixture goes in `cache`, and its recordings in `folder`.
    pub async fn unpack(
        &self,
        shelf: &Shelf,
        fixtures: &Fixtures,
        cache: &Scratch,
        folder: &Path,
    ) -> Result<Case> {
        let fixture = match self.fixture {
            Some(fixture) => Some(fixtures.fetch(fixture, shelf, cache).await?),
            None => None,
        };
        let case = Case::relocated(&self.source, &self.path, &self.domain, fixture, folder)?;
        for (recording, repeat) in self.recordings.iter().zip(0..) {
            shelf.copy_to(*recording, &case.recording((self.recordings.len() > 1).then_some(repeat))).await?;
        }
        Ok(case)
    }
}

impl Fixtures {
    async fn fetch(
        &self,
        Fixture { snapshot, pack }: Fixture,
        shelf: &Shelf,
        cache: &Scratch,
    ) -> Result<PathBuf> {
        let cell = Rc::clone(self.0.borrow_mut().entry(snapshot).or_default());
        let lay_out = async || {
            let workspace =
                Workspace::open(&cache.path().join(snapshot.to_string()), &cache.folder("snapshots")?)?;
            workspace.unpack(shelf.get_file(pack).await?)?;
            workspace.inspect(&[snapshot], &[])?;
            workspace.bring_to(snapshot).map(|_| workspace.root().to_owned())
        };
        cell.get_or_try_init(lay_out).await.cloned()
    }
}
