//! Telling text from binary data, and programs from both. A NUL byte stops few interpreters, so it does not hide a file.

use std::path::Path;

const SOURCE_ENDINGS: &str =
    "py rs go java kt js jsx mjs cjs ts tsx mts cts c cc cpp h hpp rb pl php lua sh bash zsh ps1 mk sql html";
const COMPILED_ENDINGS: &str =
    "so dylib dll exe o a rlib node wasm pyc pyd pyz whl egg class jar war pkl pickle";
/// How executables begin on Linux, macOS and Windows, and as WebAssembly.
const EXECUTABLE_MARKS: [&[u8]; 5] = [b"\x7fELF", b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe", b"MZ", b"\0asm"];

/// The content with each NUL written as `␀`, or `None` if it is binary data.
pub fn as_text(path: &Path, bytes: &[u8]) -> Option<String> {
    let text = ddc_document::decode(bytes);
    let is_noise =
        |character: &char| *character == '\u{fffd}' || character.is_control() && !character.is_whitespace();
    let is_mostly_text = text.chars().filter(is_noise).count() * 10 <= text.chars().count();
    let is_source = text.starts_with("#!") || has_ending(path, SOURCE_ENDINGS);
    (is_source || is_mostly_text || !bytes.contains(&0)).then(|| text.replace('\0', "␀"))
}

/// Whether a file that is not shown could be run or loaded. `bytes` is empty if they are not at hand.
pub fn can_run(path: &Path, bytes: &[u8]) -> bool {
    has_ending(path, COMPILED_ENDINGS)
        || has_ending(path, SOURCE_ENDINGS)
        || EXECUTABLE_MARKS.iter().any(|mark| bytes.starts_with(mark))
}

fn has_ending(path: &Path, endings: &str) -> bool {
    path.extension()
        .is_some_and(|ending| endings.split(' ').any(|listed| ending.eq_ignore_ascii_case(listed)))
}
