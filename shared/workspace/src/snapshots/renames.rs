//! Tells a renamed file from a deletion and an addition.

use std::collections::{HashMap, HashSet};

use ddc_core::Result;
use ddc_core::evidence::Digest;

use crate::change::FileChange;
use crate::snapshots::objects::ObjectStore;
use crate::snapshots::tree::FileContent;

/// Files are compared line by line only while there are few enough, and they are small enough, for that to be quick.
const MOST_COMPARED: usize = 100;
const LARGEST_COMPARED: u64 = 256 << 10;

fn pair_similar(
    mut deleted: Vec<(usize, HashSet<Digest>)>,
    added: &[(usize, HashSet<Digest>)],
) -> Vec<(usize, usize)> {
    let pair = |(to, new): &(usize, HashSet<Digest>)| {
        let percent_shared =
            |old: &HashSet<Digest>| 100 * old.intersection(new).count() / old.len().max(new.len());
        let (position, share) =
            deleted.iter().map(|(_, old)| percent_shared(old)).enumerate().max_by_key(|best| best.1)?;
        (share >= 50).then(|| (deleted.remove(position).0, *to))
    };
    added.iter().filter_map(pair).collect()
}

/// Joins a deletion and an addition into a rename if the files are equal, or else if they share at least half
/// their lines.
pub fn pair_renames(objects: &ObjectStore, mut changes: Vec<FileChange>) -> Result<Vec<FileChange>> {
    let (mut deleted, mut added) = (HashMap::<FileContent, Vec<usize>>::new(), Vec::new());
    for (index, change) in changes.iter().enumerate() {
        let content = change.old.iter().chain(&change.new).find_map(|node| node.content());
        match (content.filter(|content| content.size > 0), &change.old, &change.new) {
            (Some(content), _, None) => deleted.entry(content).or_default().push(index),
            (Some(content), None, _) => added.push((index, content)),
            _ => {}
        }
    }
    let mut pairs = Vec::new();
    added.retain(|(to, content)| {
        let from = deleted.get_mut(content).and_then(Vec::pop);
        pairs.extend(from.map(|from| (from, *to)));
        from.is_none()
    });
    let mut deleted: Vec<_> = deleted
        .into_iter()
        .flat_map(|(content, all)| all.into_iter().map(move |index| (index, content)))
        .collect();
    deleted.sort_by_key(|(index, _)| *index);
    if !deleted.is_empty() && deleted.len() + added.len() <= MOST_COMPARED {
        pairs.extend(pair_similar(line_sets(objects, &deleted)?, &line_sets(objects, &added)?));
    }
    for (from, to) in pairs {
        (changes[to].from, changes[to].old) = (Some(changes[from].path.clone()), changes[from].old.take());
    }
    changes.retain(|change| change.old.is_some() || change.new.is_some());
    Ok(changes)
}

fn line_sets(objects: &ObjectStore, files: &[(usize, FileContent)]) -> Result<Vec<(usize, HashSet<Digest>)>> {
    let lines = |bytes: Vec<u8>| bytes.split_inclusive(|&byte| byte == b'\n').map(Digest::of).collect();
    let small = files.iter().filter(|(_, content)| content.size <= LARGEST_COMPARED);
    small.map(|(index, content)| Ok((*index, lines(objects.get_file(*content)?)))).collect()
}
