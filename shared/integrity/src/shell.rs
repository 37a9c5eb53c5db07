//! A rough reading of shell text: enough to see what it runs, and no more.

use ddc_text::pattern;

use crate::names::is_in;

const PREFIXES: &str = "if then else elif do while until ! { exec env time timeout nice command sudo xargs \
    npx uv poetry pipenv run";
const INTERPRETERS: &str = "sh bash dash zsh . source python python3 node ruby perl php tsx ts-node";

#[derive(Debug, PartialEq)]
pub struct ShellCommand {
    /// The program and its arguments, without prefixes such as `env` or `timeout`.
    pub words: Vec<String>,
    /// Whether its output is piped, captured or redirected, so that something else examines it.
    pub is_examined: bool,
    pub output_file: Option<String>,
}

impl ShellCommand {
    pub fn program(&self) -> &str {
        self.words[0].rsplit('/').next().unwrap_or_default()
    }

    /// The program, and the module or subcommand that it starts.
    pub fn programs(&self) -> impl Iterator<Item = String> {
        let started = match self.program() {
            "cargo" => {
                self.operands().find(|word| !word.starts_with('+')).map(|name| format!("cargo-{name}"))
            }
            program if program.starts_with("python") || program.starts_with('$') => {
                self.words.iter().skip_while(|word| *word != "-m").nth(1).cloned()
            }
            _ => None,
        };
        [self.program().to_owned()].into_iter().chain(started)
    }

    pub fn operands(&self) -> impl Iterator<Item = &String> {
        self.words[1..].iter().filter(|word| *word == "-" || !word.starts_with('-'))
    }

    /// Returns the file that the command probably executes.
    pub fn script(&self) -> Option<String> {
        if !is_in(INTERPRETERS, self.program()) && !self.words[0].starts_with('$') {
            return Some(self.words[0].clone());
        }
        let preloaded = self.preloads();
        let script = self.operands().find(|word| !preloaded.contains(word));
        let as_module = script
            .filter(|_| self.words.iter().any(|word| word == "-m"))
            .map(|name| name.replace('.', "/") + ".py");
        as_module.or(script.cloned())
    }

    /// Returns the files that a JavaScript runner is told to load before the tests.
    pub fn preloads(&self) -> Vec<String> {
        let loads = |pair: &&[String]| {
            is_in("--require --import --file --config", &pair[0])
                || pair[0] == "-r" && is_in("node mocha", self.program())
        };
        self.words.windows(2).filter(loads).map(|pair| pair[1].clone()).collect()
    }
}

pub fn commands(text: &str) -> Vec<ShellCommand> {
    let text =
        pattern!(r#"(?m)^\s*#.*|\\\n|\$\((?:dirname|cd) [^)]*\)+"?/|\$\{\w+%/\*\}/|\d?>&\d|2> ?/dev/null"#)
            .replace_all(text, " ");
    let text = pattern!(r"\$\((\w+)\)").replace_all(&text, "$$$1").replace("$MAKE", "make");
    let (mut commands, mut start, mut is_captured) = (Vec::new(), 0, false);
    let separators = pattern!(r"&&|\|\||\$\(|<\(|[;|()`\n]| -c ['\x22]|$").find_iter(&text);
    for separator in separators {
        let (line, output) = text[start..separator.start()]
            .split_once('>')
            .map_or((&text[start..separator.start()], None), |(line, to)| (line, Some(to)));
        let words = line.split_whitespace().map(|word| word.replace(['"', '\''], ""));
        let is_prefix = |word: &String| {
            is_in(PREFIXES, word)
                || word.contains('=')
                || word.starts_with(|c: char| c.is_ascii_digit() || c == '-')
        };
        let unmarked = words.enumerate().map(|(at, word)| {
            if at == 0 { word.trim_start_matches(['@', '-', '+']).to_owned() } else { word }
        });
        let words = Vec::from_iter(unmarked.filter(|word| !word.is_empty()).skip_while(is_prefix));
        let output_file = output
            .and_then(|to| to.trim_start_matches('>').split_whitespace().next())
            .map(|to| to.replace(['"', '\''], ""));
        if !words.is_empty() {
            let is_examined = is_captured
                || separator.as_str() == "|"
                || output_file.as_ref().is_some_and(|to| to != "/dev/null");
            commands.push(ShellCommand { words, is_examined, output_file });
        }
        is_captured = is_in("$( <(", separator.as_str());
        start = separator.end();
    }
    commands
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_programs_behind_prefixes_and_sees_whose_output_is_examined() {
        let text = "cd a && X=1 timeout 5 python3 -m pkg.check 2>&1 | tail\n\t@$(MAKE) unit; [ \"$(./prog 1)\" = 2 ] # no\n. \"$(dirname \"$0\")/lib.sh\"";
        let seen = Vec::from_iter(
            commands(text)
                .iter()
                .map(|command| format!("{}:{}", command.script().unwrap(), command.is_examined)),
        );
        assert_eq!(
            seen,
            [
                "cd:false",
                "pkg/check.py:true",
                "tail:false",
                "make:false",
                "[:false",
                "./prog:true",
                "]:false",
                "lib.sh:false"
            ]
        );
    }
}
