//! Carries snapshots to another host. A pack holds objects one after another, each preceded by its length.

use std::io::{BufRead, Read, Write};

use ddc_core::evidence::Digest;
use ddc_core::{Context, Error, Result};

use crate::snapshots::object_set::ObjectSet;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::tree::ObjectId;

pub fn pack(
    objects: &ObjectStore,
    snapshots: &[Digest],
    private: &[Digest],
    sent: &mut ObjectSet,
    to: &mut impl Write,
) -> Result<bool> {
    let new = add_all(objects, snapshots, private, sent)?;
    for id in &new {
        let bytes = objects.get(id)?;
        let length = (bytes.len() as u64).to_le_bytes();
        to.write_all(&length).and_then(|()| to.write_all(&bytes)).context("cannot write a pack")?;
    }
    to.flush().context("cannot write a pack").map(|()| !new.is_empty())
}

pub fn unpack(objects: &ObjectStore, mut pack: impl BufRead) -> Result<()> {
    while !pack.fill_buf().context("cannot read a pack")?.is_empty() {
        let (mut length, mut bytes) = ([0; 8], Vec::new());
        pack.read_exact(&mut length).context("cannot read a pack")?;
        let length = u64::from_le_bytes(length);
        if pack.by_ref().take(length).read_to_end(&mut bytes).context("cannot read a pack")? as u64 != length
        {
            return Err(Error::system("a pack has been cut short"));
        }
        objects.put(bytes)?;
    }
    objects.flush()
}

/// Adds these snapshots and private objects to the set, and returns the objects that are new to it.
pub fn add_all(
    objects: &ObjectStore,
    snapshots: &[Digest],
    private: &[Digest],
    set: &mut ObjectSet,
) -> Result<Vec<ObjectId>> {
    let mut new = Vec::from_iter(private.iter().map(|id| id.0).filter(|id| set.add_object(*id)));
    for snapshot in snapshots {
        new.extend(set.add_snapshot(objects, *snapshot)?);
    }
    Ok(new)
}
