//! Taking snapshots to another host. A pack is their objects one after another, each after its length.

use std::io::{BufRead, Read, Write};
use std::path::PathBuf;

use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};

use crate::git::Git;
use crate::{FileChange, Reach, Span, Workspace, rules};

/// Such a host may have no identity for git.
const COMMIT: &[&str] = &[
    "-c",
    "user.name=ddc",
    "-c",
    "user.email=ddc@invalid",
    "-c",
    "commit.gpgSign=false",
    "commit",
    "--quiet",
    "--allow-empty",
    "--message=The start",
];

impl Workspace {
    /// The snapshot less its ignored files, where keys are kept. Also returns those that no tool could make again.
    pub fn without_ignored(&self, snapshot: Digest) -> Result<(Digest, Vec<PathBuf>)> {
        let mut removals = Vec::new();
        self.walk(snapshot, &mut |path, entry| {
            let is_left = entry.ignored || entry.node.is_unkept();
            removals.extend(is_left.then_some(FileChange {
                path,
                from: None,
                old: None,
                new: None,
                ignored: true,
            }));
            Ok(!is_left)
        })?;
        let is_missed = |path: &PathBuf| !path.ends_with(".git") && !rules::has_cache_name(path);
        let missed = removals.iter().map(|removal| removal.path.clone()).filter(is_missed).collect();
        Ok((self.edited(snapshot, removals)?, missed))
    }

    /// Writes what these snapshots and private objects need and `sent` lacks. False if that is nothing.
    pub fn pack(
        &self,
        snapshots: &[Digest],
        private: &[Digest],
        sent: &mut Reach,
        to: &mut impl Write,
    ) -> Result<bool> {
        let new = self.extend_reach(snapshots, private, sent)?;
        for id in &new {
            let bytes = self.objects.get(id)?;
            let length = (bytes.len() as u64).to_le_bytes();
            to.write_all(&length).and_then(|()| to.write_all(&bytes)).context("cannot write a pack")?;
        }
        to.flush().context("cannot write a pack").map(|()| !new.is_empty())
    }

    pub fn unpack(&self, mut pack: impl BufRead) -> Result<()> {
        while !pack.fill_buf().context("cannot read a pack")?.is_empty() {
            let (mut length, mut bytes) = ([0; 8], Vec::new());
            pack.read_exact(&mut length).context("cannot read a pack")?;
            let length = u64::from_le_bytes(length);
            if pack.by_ref().take(length).read_to_end(&mut bytes).context("cannot read a pack")? as u64
                != length
            {
                return Err(Error::system("a pack has been cut short"));
            }
            self.objects.put(bytes)?;
        }
        self.objects.flush()
    }

    /// Checks snapshots that have been unpacked, and returns what they are made of.
    pub fn inspect(&self, snapshots: &[Digest], private: &[Digest]) -> Result<Reach> {
        let mut reach = Reach::default();
        self.extend_reach(snapshots, private, &mut reach).map(|_| reach)
    }

    fn extend_reach(
        &self,
        snapshots: &[Digest],
        private: &[Digest],
        reach: &mut Reach,
    ) -> Result<Vec<[u8; 32]>> {
        let mut new = Vec::from_iter(private.iter().map(|id| id.0).filter(|id| reach.add_object(*id)));
        for snapshot in snapshots {
            new.extend(reach.add_snapshot(&self.objects, *snapshot)?);
        }
        Ok(new)
    }

    /// Makes the folder, which need not exist, as the snapshot has it. Returns the paths that the snapshot did not keep.
    pub fn bring_to(&self, snapshot: Digest) -> Result<Vec<PathBuf>> {
        std::fs::create_dir_all(&self.root)
            .with_context(|| format!("cannot create {}", self.root.display()))?;
        self.restore(Span { before: self.snapshot(snapshot)?, after: snapshot })
    }

    /// A repository whose one commit is the folder as it is now, for the agents and checks that use git.
    pub async fn start_repository(&self) -> Result<()> {
        for command in [&["init", "--quiet", "--template="][..], &["add", "--all", "--force"], COMMIT] {
            Git::at(&self.root).lines(command).await?;
        }
        Ok(())
    }
}
