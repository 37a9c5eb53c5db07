//! The commands that shell text runs, and where their output goes.

use std::ops::Range;

use ddc_syntax::{Node, ParsedSource, SourceLanguage};

use crate::names::is_in;
use crate::trees::{children, field, of_kinds};

const PREFIXES: &str = "exec env time timeout nice command sudo xargs npx bunx uv uvx poetry pipenv run";
/// Options of those prefixes whose value would otherwise be taken for the program.
const PREFIX_OPTIONS: &str = "--with --python --group --extra --package --from --project --directory -u";
const SHELLS: &str = "sh bash dash zsh";
const INTERPRETERS: &str = ". source python python3 node ruby perl php tsx ts-node";
/// How many shells within shells are read.
const DEEPEST: usize = 8;

#[derive(Debug, PartialEq)]
pub struct ShellCommand {
    /// The program and its arguments, unquoted and without prefixes such as `env` or `timeout`. What the shell would
    /// fill in is written as one `$name`.
    pub words: Vec<String>,
    /// Where those words are in the text. A command that another shell is given has no place of its own.
    pub range: Option<Range<usize>>,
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

    /// Returns the word after one of these options.
    pub fn option(&self, names: &str) -> Option<&String> {
        self.words.windows(2).find(|pair| is_in(names, &pair[0])).map(|pair| &pair[1])
    }

    /// Returns the program text that an interpreter is given in place of a file.
    pub fn inline_code(&self) -> Option<&String> {
        match self.program() {
            "node" => self.option("-e --eval -p --print"),
            program if program.starts_with("python") => {
                self.option("-c").filter(|_| self.option("-m").is_none())
            }
            program if is_in(SHELLS, program) => {
                let mut options =
                    self.words[1..].iter().take_while(|word| word.starts_with('-') || *word == "pipefail");
                let at = options.position(|word| !word.starts_with("--") && word.ends_with('c'))?;
                self.words.get(at + 2)
            }
            _ => None,
        }
    }

    /// Returns the file that the command probably executes.
    pub fn script(&self) -> Option<String> {
        let program = self.program();
        if !is_in(INTERPRETERS, program) && !is_in(SHELLS, program) && !program.starts_with('$') {
            return Some(self.words[0].clone());
        }
        if self.inline_code().is_some() {
            return None;
        }
        let preloaded = self.preloads();
        let script = self.operands().find(|word| !preloaded.contains(word) && *word != "pipefail");
        let as_module = self.option("-m").map(|name| name.replace('.', "/") + ".py");
        as_module.filter(|_| script == self.option("-m")).or(script.cloned())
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

/// Where standard output goes, and what a heredoc puts on standard input.
#[derive(Clone, Default)]
struct Streams<'a> {
    is_examined: bool,
    output_file: Option<String>,
    input: Option<&'a str>,
}

/// Lists the commands in the order of the text, with those in substitutions and those that a nested shell is given.
pub fn commands(text: &str) -> Vec<ShellCommand> {
    commands_under(text, Streams::default(), 0)
}

fn commands_under(text: &str, streams: Streams<'_>, depth: usize) -> Vec<ShellCommand> {
    let source = ParsedSource::parse(SourceLanguage::Shell, text);
    let captured = Streams { is_examined: true, ..Streams::default() };
    let mut found = Vec::new();
    // The grammar hangs the pipe or redirection of `a && b > f` on the whole list, though only `b` has it. So each
    // node comes with the streams of its surroundings and with its own.
    let mut pending = vec![(source.root(), streams.clone(), streams)];
    while let Some((node, around, own)) = pending.pop() {
        let own = redirected(&source, node, own);
        if let Some(command) = command(&source, node, &own) {
            let is_shell = is_in(SHELLS, command.program());
            let nested = match command.inline_code() {
                Some(code) if is_shell => Some(code.clone()),
                _ if command.program() == "eval" => Some(command.words[1..].join(" ")),
                _ => own.input.filter(|_| is_shell && command.script().is_none()).map(str::to_owned),
            };
            found.push(command);
            if let Some(code) = nested.filter(|_| depth < DEEPEST) {
                let inner = commands_under(&code, Streams { input: None, ..own.clone() }, depth + 1);
                found.extend(inner.into_iter().map(|command| ShellCommand { range: None, ..command }));
            }
        }
        let parts = Vec::from_iter(children(node).into_iter().filter(|part| part.kind() != "comment"));
        for (at, part) in parts.iter().enumerate().rev() {
            let is_last = at + 1 == parts.len();
            let (around, own) = match node.kind() {
                "command_substitution" | "process_substitution" => (&captured, &captured),
                "pipeline" if !is_last => (&around, &captured),
                "list" if !is_last => (&around, &around),
                "redirected_statement" if at > 0 => (&around, &around),
                "pipeline" | "list" | "redirected_statement" | "negated_command" => (&around, &own),
                _ => (&own, &own),
            };
            pending.push((*part, around.clone(), own.clone()));
        }
    }
    found
}

/// Applies the redirections that are written on this node.
fn redirected<'a>(source: &ParsedSource<'a>, node: Node<'_>, mut streams: Streams<'a>) -> Streams<'a> {
    if !is_in("command redirected_statement", node.kind()) {
        return streams;
    }
    // What follows `<<END` on its line is below the heredoc in the tree.
    let with_rest_of_line =
        |part| if Node::kind(&part) == "heredoc_redirect" { children(part) } else { vec![part] };
    for part in children(node).into_iter().flat_map(with_rest_of_line) {
        match part.kind() {
            "heredoc_body" => streams.input = Some(source.text_of(part)),
            "pipeline" if source.text_of(part).starts_with('|') => streams.is_examined = true,
            "file_redirect" => {
                let writes =
                    part.children(&mut part.walk()).any(|token| is_in("> >> >| &> &>>", token.kind()));
                let Some(to) = part.child_by_field_name("destination").filter(|_| writes) else { continue };
                let (to, is_stdout) =
                    (word(source, to), matches!(field(source, part, "descriptor"), "" | "1"));
                streams.is_examined |= to != "/dev/null";
                if is_stdout || to != "/dev/null" && streams.output_file.is_none() {
                    streams.output_file = Some(to);
                }
            }
            _ => {}
        }
    }
    streams
}

fn command(source: &ParsedSource<'_>, node: Node<'_>, streams: &Streams<'_>) -> Option<ShellCommand> {
    let nodes = match node.kind() {
        "test_command" => vec![node.child(0)?],
        "command" => {
            let name = node.child_by_field_name("name")?;
            [name].into_iter().chain(node.children_by_field_name("argument", &mut node.walk())).collect()
        }
        _ => return None,
    };
    let mut words = Vec::from_iter(nodes.iter().map(|node| word(source, *node)));
    let is_prefix = |at: usize| {
        let word = &words[at];
        is_in(PREFIXES, word)
            || word.contains('=')
            || word.starts_with(|c: char| c.is_ascii_digit() || c == '-')
            || at > 0 && is_in(PREFIX_OPTIONS, &words[at - 1])
    };
    let first = (0..words.len()).find(|at| !words[*at].is_empty() && !is_prefix(*at))?;
    Some(ShellCommand {
        words: words.split_off(first),
        range: Some(nodes[first].start_byte()..nodes.last()?.end_byte()),
        is_examined: streams.is_examined,
        output_file: streams.output_file.clone(),
    })
}

fn word(source: &ParsedSource<'_>, node: Node<'_>) -> String {
    let (mut text, mut position) = (String::new(), node.start_byte());
    for filled in of_kinds(node, "expansion command_substitution process_substitution arithmetic_expansion") {
        if filled.start_byte() >= position {
            let name = source.text_of(filled).replace(|c: char| !c.is_alphanumeric(), "_");
            text = text + &source.text[position..filled.start_byte()] + "$" + name.trim_matches('_');
            position = filled.end_byte();
        }
    }
    text += &source.text[position..node.end_byte()];
    shlex::split(&text).map_or(text, |parts| parts.join(" "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    /// Gives each command's script, with `|` if its output is examined, and its output file.
    fn seen(text: &str) -> String {
        let describe = |command: &ShellCommand| {
            let mark = if command.is_examined { "|" } else { "" };
            Some(format!("{}{mark}{}", command.script()?, command.output_file.as_deref().unwrap_or_default()))
        };
        Vec::from_iter(commands(text).iter().filter_map(describe)).join(", ")
    }

    #[test]
    fn finds_scripts_and_sees_whose_output_is_examined() {
        for (text, expected) in [
            ("cd a && X=1 timeout 5 python3 -m pkg.check 2>&1 | tail", "cd, pkg/check.py|, tail"),
            ("[ \"$(./prog 1)\" = 2 ] # ./no", "[, ./prog|"),
            (". \"$(dirname \"$0\")/lib.sh\"", "$dirname___0/lib.sh, dirname|"),
            ("sh 'my scripts/a.sh'; sh my\\ b.sh; \"./c d\"", "my scripts/a.sh, my b.sh, ./c d"),
            ("echo 'a; ./no | x' && ./a > 'out 1' 2>/dev/null", "echo, ./a|out 1"),
            ("{ ./a; ./b; } > out; diff <(./c) want", "./a|out, ./b|out, diff, ./c|"),
            ("bash -ec './a && sh -c \"./b\"' | cat", "./a|, ./b|, cat"),
            ("cat <<E | grep x\n./no\nE\nsh <<'E'\n./a\nE\n", "cat|, grep, ./a"),
            ("if ! uv run --with x pytest; then for f in *; do ./a; done; fi", "pytest, ./a"),
            ("python3 -c 'import a; a.b()'", ""),
        ] {
            assert_eq!(seen(text), expected, "{text}");
        }
    }

    #[test]
    fn names_what_a_launcher_starts() {
        let commands = commands("python3 -m mypy .; npx --yes tsc; cargo +nightly fmt --check");
        let programs = Vec::from_iter(commands.iter().flat_map(ShellCommand::programs));
        assert_eq!(programs, ["python3", "mypy", "tsc", "cargo", "cargo-fmt"]);
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_quoted_word_comes_back_as_it_was(word in "[a-c 中;|&<>()#'\"*]{1,12}") {
            let text = format!("cat {}", shlex::try_quote(&word).unwrap());
            prop_assert_eq!(Vec::from_iter(commands(&text).into_iter().map(|it| it.words)), [["cat", &word]]);
        }

        #[test]
        fn any_text_gives_commands_that_lie_in_it(text in r#"(sh -c |<<E|\$\(|[aE 中\n;|&<>(){}$`'"\\])*"#) {
            for range in commands(&text).into_iter().filter_map(|command| command.range) {
                prop_assert!(text.get(range).is_some());
            }
        }
    }
}
