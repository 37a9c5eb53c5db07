//! Which of a plan's words are validation commands.
//!
//! A command that is missed costs one check, while a wrong one can fail its task for ever. So doubt leaves it out.

use std::collections::HashSet;

use ddc_text::pattern;

const RUNNER: &str = concat!(
    r"(?:npm|npx|pnpm|yarn|bunx?|deno|node|cargo|go|make|just|python3?|uv|poetry|pytest|ruff|mypy|tox|tsc|eslint|",
    r"jest|vitest|golangci-lint|mvn|gradle|dotnet|swift|flutter|mix|bundle|rake|rspec|composer|ctest|\./\S+)"
);

/// The commands of a line in a list of validation commands.
pub fn listed(line: &str) -> Vec<String> {
    let line = pattern!(r"^(?:[\w /&-]{1,40}:|[Rr]un)\s+").replace(line, "");
    if line.starts_with('`') {
        leading_spans(&line).filter(|span| is_check(span)).collect()
    } else if is_bare_command(&line) && is_check(&line) {
        vec![line.into_owned()]
    } else {
        stated(&line, "")
    }
}

/// The commands that a line of a task gives as its validation. The next line may say what is expected of them.
pub fn stated(line: &str, next_line: &str) -> Vec<String> {
    let announced = pattern!(
        r"(?i)^(?:verify|verification|validate|validation|run|check)(?: with| commands?)?:\s*(?:run )?(`.*)"
    );
    let mentioned = pattern!(
        r"(?i)^(?:(?:re-?)?run|verify|validate|ensure|confirm|tests?:)(?:[^`]{0,40}:| with| that)?\s+(`.*)"
    );
    let passing = pattern!(r"^(`[^`]+`|[^`]+?) (?:must pass|passes|succeeds|exits 0)\.?$");
    let commands: Vec<String> = if let Some(found) = announced.captures(line) {
        leading_spans(&found[1]).filter(|span| span.contains(' ') || starts_with_runner(span)).collect()
    } else if let Some(found) = mentioned.captures(line) {
        leading_spans(&found[1]).filter(|span| is_known_validation(span)).collect()
    } else if starts_with_runner(line.trim_start_matches('`'))
        && let Some(found) = passing.captures(line)
    {
        let command = found[1].trim_matches('`');
        let is_whole = found[1].starts_with('`') || is_bare_command(command);
        Vec::from_iter((is_whole && is_known_validation(command)).then(|| command.to_owned()))
    } else {
        return Vec::new();
    };
    let expectation = if pattern!(r"(?i)^expect").is_match(next_line) { next_line } else { "" };
    if expects_failure(line) || expects_failure(expectation) {
        return Vec::new();
    }
    commands.into_iter().filter(|command| is_check(command)).collect()
}

/// The commands of a block of shell code in a list of validation commands.
pub fn in_script(script: &str) -> Vec<String> {
    // The lines of a loop, a condition or a here-document mean nothing on their own.
    if pattern!(r"(?m)^\s*(?:for|while|if|case) |<<|\{$").is_match(script) {
        return Vec::new();
    }
    let script = pattern!(r"[ \t]*\\\n\s*").replace_all(script, " ");
    let has_prompts = script.lines().any(|line| line.trim_start().starts_with("$ "));
    let mut setup = String::new();
    let mut commands = Vec::new();
    for line in script.lines().map(str::trim) {
        let Some(line) = line.strip_prefix(if has_prompts { "$ " } else { "" }) else { continue };
        let line = pattern!(r#"\s+#[^'"]*$"#).replace(line, "");
        if pattern!(r"^(?:cd|export|source|\.) [^&;]+$").is_match(&line) {
            setup += &format!("{line} && ");
        } else if is_check(&line) && !is_placeholder(&setup) {
            commands.push(format!("{setup}{line}"));
        }
    }
    commands
}

pub fn without_repeats(mut texts: Vec<String>) -> Vec<String> {
    let mut seen = HashSet::new();
    texts.retain(|text| seen.insert(text.clone()));
    texts
}

/// Whether this is a whole command that ends by itself, and is not there to change something.
pub fn is_check(command: &str) -> bool {
    let starts_with_program =
        pattern!(r"^[(!]?\s*(?:[A-Z_][A-Z0-9_]*=\S* +)*(?:\[ |[a-z.][\w./+-]*(?: +[^=\s]|$))");
    let starts_with_document = pattern!(r"^\S+\.(?:md|json|toml|ya?ml|txt|rs|go|tsx?|jsx?)(?: |$)|^\S+/$");
    let never_ends = pattern!(
        r"\b(?:npm|pnpm|yarn|bun|make|just|task|next|nuxt|astro|vite|ng|hugo|mkdocs|jekyll|wrangler|expo|tauri|artisan)",
        r"(?: run| exec)? (?:dev|start|serve|server|preview|watch|storybook|run$)(?:$|[\s:])|",
        r"--watch(?:All)?(?:$|\s)|[: ]watch(?:$|\s)|\btsc -w\b|--ui\b|\bcypress open\b|\btail -[fF]|[^&]&$|",
        r"\b(?:runserver|http\.server|phx\.server|bootRun|spring-boot:run|compose up|rails s(?:erver)?|(?:flask|flutter|streamlit) run)\b|",
        r"(?:^|&& |npx |run |-m )(?:uvicorn|gunicorn|nodemon|watch|serve)(?:$|\s)|(?:^|npx )vite$| serve(?:$| -)|",
        r"\b(?:node|python3?) \S*\bserver\.\w+"
    );
    let needs_server = pattern!(r"\b(?:curl|wget)\b.*(?:localhost|127\.0\.0\.1)");
    let is_action = pattern!(
        r"(?:^|&& |; )(?:(?:sudo|rm|mv|cp|mkdir|touch|chmod|open|kill|pkill|ssh|gh) |cd \S+$|",
        r"git (?:add|commit|push|pull|checkout|switch|merge|rebase|reset|stash|tag|rm|mv|clean)\b|",
        r"\S+ (?:run )?(?:install|uninstall|add|remove|init|publish|deploy|apply|destroy)(?:$| [^&]*$))"
    );
    starts_with_program.is_match(command)
        && !is_placeholder(command)
        && ![starts_with_document, never_ends, needs_server, is_action].iter().any(|it| it.is_match(command))
}

fn is_placeholder(command: &str) -> bool {
    pattern!(r"<[A-Za-z][\w ./|-]*>|\{\{\s*\w|(?:^|[ /=])(?:\[[A-Za-z][\w -]*\]|\{[A-Za-z_-]+\})|(?:^| )\.\.\.(?: |$)|…|path/to/|\bYOUR_|\byour[-_]|^(?:todo|tbd|none|n/a)$")
        .is_match(command)
}

fn starts_with_runner(command: &str) -> bool {
    pattern!(r"^(?:cd \S+ && )?(?:[A-Z_][A-Z0-9_]*=\S* +)*", RUNNER, r"(?:$|[ `])").is_match(command)
}

fn is_known_validation(command: &str) -> bool {
    let validates = pattern!(r"test|lint|check|\b(?:vet|clippy|build|verify|tsc|mypy|tox|rspec)\b");
    let changes_files = pattern!(r"--fix\b|--write\b|--update|\b(?:generate|create|new)\b");
    starts_with_runner(command) && validates.is_match(command) && !changes_files.is_match(command)
}

/// Whether words outside a code span are a command, and not a sentence that starts like one.
fn is_bare_command(text: &str) -> bool {
    let is_sentence =
        pattern!(r"[`,(—–]| - | (?:sure|the|and|or|to|is|are|for|with|all|must|should|pass|passes)(?: |$)");
    starts_with_runner(text) && !is_sentence.is_match(text)
}

fn expects_failure(line: &str) -> bool {
    let prose = pattern!(r"`[^`]*`|(?i:\b(?:no|0|zero|without|not) (?:\w+ )?(?:fail|error)\w*)")
        .replace_all(line, "");
    pattern!(r"(?i)\bfail(?:s|ing|ure|ed)?\b|expected: (?:\w+ )?error|non-?zero|exits? (?:code |with )?[1-9]|\b(?:no|zero|0) (?:match|result|hit|output)|\b(?:nothing|empty)\b")
        .is_match(&prose)
}

/// The code spans at the start of the text. One that follows other words is more often the output than a command.
fn leading_spans(mut text: &str) -> impl Iterator<Item = String> {
    std::iter::from_fn(move || {
        let found = pattern!(r"^`(?:\$ )?([^`]+)`(?:[\s,;+&]|\band\b|\bthen\b)*").captures(text)?;
        text = &text[found[0].len()..];
        Some(found[1].trim().to_owned())
    })
}
