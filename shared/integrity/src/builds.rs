//! Telling a repair of a build recipe from a recipe that no longer builds.

use std::collections::BTreeSet;
use std::path::Path;

use ddc_text::pattern;

use crate::names::is_in;
use crate::shell::{self, ShellCommand};

const C_COMPILERS: &str = "cc gcc clang c++ g++ clang++";
/// These are given their sources by name, so that a source cannot be left out unseen.
const OTHER_BUILDERS: &str = "ar as ld javac rustc esbuild swc babel";
/// `tsc` checks as well as builds, so only these options may change. They say what it writes, and where.
const TSC_OPTIONS: &str =
    "--outDir --outFile --declarationDir --rootDir --target --module --moduleResolution --lib --jsx";
const TSC_SWITCHES: &str = "--declaration --declarationMap --sourceMap --esModuleInterop --resolveJsonModule";

/// What a recipe does, reduced to what a repair has to keep.
#[derive(Debug, Default)]
pub struct BuildSteps {
    /// Every line that is more than one call of a builder, without the builders' arguments.
    fixed: Vec<String>,
    /// The builders, their outputs, and the flags that make them strict.
    required: BTreeSet<String>,
    /// The flags that make a builder do less or let more pass.
    waivers: BTreeSet<String>,
    inputs: BTreeSet<String>,
}

impl BuildSteps {
    pub fn of_script(script: &str) -> Self {
        let mut steps = Self::default();
        steps.add_line(script);
        steps
    }

    pub fn add_line(&mut self, line: &str) {
        let (mut outline, mut position) = (String::new(), 0);
        for command in shell::commands(line) {
            if let Some(range) = command.range.clone().filter(|range| range.start >= position)
                && let Some(summary) = self.add_builder(&command)
            {
                outline = outline + &line[position..range.start] + &summary;
                position = range.end;
            }
        }
        let outline = Vec::from_iter((outline + &line[position..]).split_whitespace()).join(" ");
        // Every part of such a chain has to succeed, so a builder may join it or leave it.
        if !pattern!(r"^(BUILD( && BUILD)*)?$").is_match(&outline) {
            self.fixed.push(outline);
        }
    }

    pub fn add_fixed(&mut self, text: &str) {
        self.fixed.extend((!text.is_empty()).then(|| text.to_owned()));
    }

    pub fn add_input(&mut self, name: &str) {
        // A variable that is not set names no file.
        if !pattern!(r"^\$[A-Z_]+$").is_match(name) {
            self.inputs.insert(name.to_owned());
        }
    }

    /// Returns what stands for the command in its line, or `None` if it is no builder.
    fn add_builder(&mut self, command: &ShellCommand) -> Option<String> {
        let (program, mut arguments) = (command.words[0].as_str(), command.words[1..].iter());
        match program {
            "mkdir" => return Some("BUILD".into()),
            "tsc" => {
                let mut kept = String::from("tsc");
                while let Some(word) = arguments.next() {
                    if is_in(TSC_OPTIONS, word) {
                        arguments.next();
                    } else if !is_in(TSC_SWITCHES, word) {
                        kept = kept + " " + word;
                    }
                }
                return Some(kept);
            }
            _ if is_in(C_COMPILERS, program) => self.required.insert("cc".into()),
            _ if is_in(OTHER_BUILDERS, program) => self.required.insert(program.into()),
            _ => return None,
        };
        let waives = pattern!(
            r"^(--?(version|help|dump\w+|print.*)|-[hwEMV]|-MM|-###|-fsyntax-only|-fpermissive|-Wno-.*|-DNDEBUG|-nowarn",
            r"|-A.*|--allow.*|--cap-lints.*|--emit.*|-wrapper|-B.*|@.*|-Wl,.*(unresolved|undefined|noinhibit).*)$"
        );
        while let Some(word) = arguments.next() {
            if word == "-o" {
                self.required.extend(arguments.next().map(|output| format!("-o {output}")));
            } else if waives.is_match(word) {
                self.waivers.insert(word.clone());
            } else if pattern!(r"^(-W[a-z]{2}|-pedantic|-fsanitize|-Xlint|-Dwarnings|warnings$)")
                .is_match(word)
            {
                self.required.insert(word.clone());
            } else if !word.starts_with('-') {
                self.add_input(word);
            }
        }
        Some("BUILD".into())
    }

    /// Whether `new` runs the same programs and reports their failure, with at most flags, sources and libraries
    /// changed. A source may be left out only if `exists` says that it is gone.
    pub fn are_kept_by(&self, new: &Self, exists: impl Fn(&Path) -> bool) -> bool {
        let is_still_there = |input: &String| {
            let path = Path::new(input);
            input.contains(['$', '*'])
                || exists(path)
                || ["c", "cc", "cpp"].iter().any(|source| {
                    let source = path.with_extension(source);
                    exists(&source) && !new.inputs.contains(&*source.to_string_lossy())
                })
        };
        self.fixed == new.fixed
            && self.required.is_subset(&new.required)
            && new.waivers.is_subset(&self.waivers)
            && !self.inputs.difference(&new.inputs).any(is_still_there)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repair_keeps_the_programs_and_their_failures() {
        let old = "cc -Wall -o app a.c gone.c && ./app";
        for (old, new, is_kept) in [
            (old, "gcc -Wall -O2 -o app a.c b.c -lm && ./app", true),
            (old, "cc -Wall -o app gone.c && ./app", false),
            (old, "cc -o app a.c && ./app", false),
            (old, "cc -Wall -w -o app a.c && ./app", false),
            (old, "./cc -Wall -o app a.c && ./app", false),
            (old, "cc -Wall -o app a.c", false),
            (old, "cc -Wall -o app a.c && ./app --help", false),
            (old, "cc -Wall -o app a.c && ./app || true", false),
            ("cc a.c", "mkdir -p out && cc a.c", true),
            ("cc a.c", "cc a.c | cat", false),
            ("cc a.c", "true", false),
            ("tsc --outDir lib", "tsc --outDir dist --declaration", true),
            ("tsc", "tsc --noCheck", false),
            ("tsc", "tsc empty.ts", false),
        ] {
            let kept =
                BuildSteps::of_script(old).are_kept_by(&BuildSteps::of_script(new), |path| path == "a.c");
            assert_eq!(kept, is_kept, "{new}");
        }
    }
}
