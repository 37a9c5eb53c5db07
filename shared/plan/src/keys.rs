//! Keys that identify tasks across edits of their plan.

use std::collections::HashMap;

use sha2::{Digest, Sha256};

use crate::draft::TaskDraft;

/// A key comes from the title alone where it can, since the rest of a task is more often edited or moved.
///
/// All tasks that share a title get more in their keys, the first one too. Otherwise a new task could take over the key,
/// and with it the result, of an older one below it.
pub fn keys_of(drafts: &[TaskDraft]) -> Vec<String> {
    let mut keys: Vec<String> = drafts.iter().map(|draft| digest(&draft.identity)).collect();
    let distinctions: [fn(&TaskDraft) -> String; 2] =
        [|draft| draft.place.clone(), |draft| draft.task.criteria.concat()];
    for distinction in distinctions {
        let mut uses = HashMap::<String, usize>::new();
        for key in &keys {
            *uses.entry(key.clone()).or_default() += 1;
        }
        for (key, draft) in keys.iter_mut().zip(drafts).filter(|(key, _)| uses[key.as_str()] > 1) {
            *key = digest(&format!("{key}{}", distinction(draft)));
        }
    }
    let mut seen = HashMap::<String, usize>::new();
    for key in &mut keys {
        let occurrence = seen.entry(key.clone()).or_default();
        *occurrence += 1;
        if *occurrence > 1 {
            *key = format!("{key}-{occurrence}");
        }
    }
    keys
}

fn digest(text: &str) -> String {
    let is_layout = |character: char| character.is_whitespace() || "*_`".contains(character);
    // Upper case has one form of each letter, where lower case has two of sigma and keeps ß apart from ss.
    let essence = text.to_uppercase().replace(is_layout, "");
    hex::encode(&Sha256::digest(essence.trim_end_matches(['.', ':']))[..8])
}
