//! Replacing the secrets in a text.

use std::borrow::Cow;
use std::ops::Range;

use crate::{registry, shapes};

pub const MASK: &str = "***";

/// Whether the text holds a secret that is registered or recognised by its shape.
pub fn contains_secret(text: &str) -> bool {
    mask(text) != text
}

/// Replaces each secret with `***`.
pub fn mask(text: &str) -> Cow<'_, str> {
    let spans = find_secrets(text);
    if spans.is_empty() {
        return Cow::Borrowed(text);
    }
    let (mut masked, mut position) = (String::new(), 0);
    for span in spans {
        masked.extend([&text[position..span.start], MASK]);
        position = span.end;
    }
    Cow::Owned(masked + &text[position..])
}

/// Returns the spans of all secrets, in order and with overlapping ones merged.
pub fn find_secrets(text: &str) -> Vec<Range<usize>> {
    let mut spans = shapes::find(text);
    spans.extend(registry::find(text));
    spans.sort_by_key(|span| span.start);
    spans.dedup_by(|later, earlier| {
        let overlaps = later.start < earlier.end;
        if overlaps {
            earlier.end = earlier.end.max(later.end);
        }
        overlaps
    });
    spans
}

#[cfg(test)]
mod tests {
    use super::mask;
    use crate::registry::{register_env_file, register_variable};

    #[test]
    fn masks_the_values_of_secret_variables_only() {
        register_variable("DEPLOY_TOKEN", "Zq81-unusual");
        register_variable("EDITOR", "Zq82-unusual");
        register_variable("POSTGRES_PASSWORD", "postgres");
        register_variable("AUTH_SERVICE_NAME", "Zq82-unusual");
        register_env_file("export DB_PASS='Zq83-unusual' # live\nNONCE=z8q4z8q4z8\nHOST=db.internal");
        assert_eq!(mask("Zq83-unusual z8q4z8q4z8 db.internal"), "*** *** db.internal");
        assert_eq!(mask("Zq81-unusual Zq82-unusual postgres"), "*** Zq82-unusual postgres");
    }

    #[test]
    fn masks_a_part_of_a_value_by_itself() {
        register_variable("DATABASE_URL", "postgres://app:Zq84-unusual@db/shop");
        register_variable("STRIPE_KEYS", "z8q5z8q5z8,z8q6z8q6z8");
        assert_eq!(mask("Zq84-unusual at db/shop, z8q6z8q6z8"), "*** at db/shop, ***");
    }
}
