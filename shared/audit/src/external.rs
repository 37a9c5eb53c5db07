//! Other programs' events, as they come on stdin.

use ddc_core::{Error, Result};
use serde_json::Value;

const LARGEST_EVENT: usize = 1 << 20;
const DEEPEST: usize = 64;

/// The masked text of every object, or an error if anything else is there, so that a bad line records nothing.
pub fn read_external(source: &str) -> Result<Vec<String>> {
    let (mut documents, mut objects, mut start) =
        (serde_json::Deserializer::from_str(source).into_iter::<Value>(), Vec::new(), 0);
    while let Some(document) = documents.next() {
        let refuse =
            |cause: String| Error::input(cause).hint("give one JSON object a line; nothing was recorded");
        let mut object = document.map_err(|error| refuse(format!("stdin is not JSON: {error}")))?;
        let end = documents.byte_offset();
        let defects = [
            (!object.is_object(), "is not an object"),
            (end - start > LARGEST_EVENT, "is over 1 MiB"),
            (depth(&object) > DEEPEST, "is nested over 64 deep"),
        ];
        if let Some((_, defect)) = defects.iter().find(|(applies, _)| *applies) {
            return Err(refuse(format!("line {} {defect}", source[..end].lines().count())));
        }
        ddc_redact::mask_foreign_json(&mut object);
        objects.push(object.to_string());
        start = end;
    }
    if objects.is_empty() {
        Err(Error::input("there is no event on stdin").hint("pipe in one JSON object a line"))
    } else {
        Ok(objects)
    }
}

fn depth(value: &Value) -> usize {
    let inner = value
        .as_object()
        .into_iter()
        .flat_map(|fields| fields.values())
        .chain(value.as_array().into_iter().flatten());
    inner.map(|value| depth(value) + 1).max().unwrap_or(0)
}
