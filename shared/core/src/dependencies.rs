//! Ordering items so that each comes after those that it depends on.

/// The positions `0..count`, each after all that it waits for and otherwise as they are.
/// `None` if some wait in a circle, or for a position that is not there.
pub fn in_order(count: usize, upstream: impl Fn(usize) -> Vec<usize>) -> Option<Vec<usize>> {
    let mut waiting = Vec::from_iter((0..count).map(|position| (position, upstream(position))));
    let mut ordered = Vec::new();
    while !waiting.is_empty() {
        let (next, _) = waiting.remove(waiting.iter().position(|(_, upstream)| upstream.is_empty())?);
        waiting.iter_mut().for_each(|(_, upstream)| upstream.retain(|position| *position != next));
        ordered.push(next);
    }
    Some(ordered)
}
