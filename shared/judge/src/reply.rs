//! Finding the one JSON object in a judge's reply. When in doubt, there is none.

use serde::de::DeserializeOwned;

/// Reads from the first `{` to the last `}`, which lets prose and a code fence surround the object but
/// refuses two objects, a cut-off one, and, through the derived parser, a key given twice.
pub fn parse<T: DeserializeOwned>(reply: &str) -> Result<T, String> {
    let object = reply.find('{').zip(reply.rfind('}')).and_then(|(start, end)| reply.get(start..=end));
    serde_json::from_str(object.ok_or("it holds no JSON object")?).map_err(|error| error.to_string())
}
