//! Reading the variables of an env file, written for a shell, for dotenv or as YAML.

/// Returns the name and the value of each variable. One whose value is only computed is left out.
pub fn assignments(text: &str) -> Vec<(&str, &str)> {
    let (mut found, mut rest) = (Vec::new(), text);
    while !rest.is_empty() {
        let (line, next) = rest.split_once('\n').unwrap_or((rest, ""));
        if let Some(name) = yaml_key(line).or_else(|| Some(line.split_once('=')?.0)) {
            let after = rest[name.len() + 1..].trim_start_matches([' ', '\t']);
            // A value that is commented out may still be a secret, but it cannot span lines.
            let after = if name.contains('#') { first_line(after) } else { after };
            let value = match value_at_start(after) {
                "|" | "|-" | ">" | ">-" => block_below(line, next),
                value => value,
            };
            let name = name.split_whitespace().next_back().unwrap_or_default().trim_matches(['#', '"', '\'']);
            found.extend(literal(value).map(|value| (name, value)));
        }
        rest = next;
    }
    found
}

/// Returns what stands before the colon, if the line has the form `KEY: value`.
fn yaml_key(line: &str) -> Option<&str> {
    let (key, _) = line.split_once(": ")?;
    let name = key.trim_start().trim_matches(['"', '\'']);
    name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte)).then_some(key)
}

/// A quoted value may span lines. Any other ends with its line or at a comment.
fn value_at_start(text: &str) -> &str {
    let quote = text.chars().next().filter(|first| "\"'`".contains(*first));
    match quote.and_then(|quote| text[1..].split_once(quote)) {
        Some((quoted, _)) => quoted,
        None => first_line(text).split(" #").next().unwrap_or_default().trim(),
    }
}

/// Returns the lines of a YAML block, which are indented further than its key.
fn block_below<'a>(key_line: &str, below: &'a str) -> &'a str {
    let indent = |line: &str| line.len() - line.trim_start().len();
    let lines = below.split_inclusive('\n').take_while(|line| indent(line) > indent(key_line));
    below[..lines.map(str::len).sum::<usize>()].trim()
}

/// Returns the part of a value that is written out. In `${NAME:-default}` that is the default.
fn literal(value: &str) -> Option<&str> {
    let Some(expansion) = value.strip_prefix("${") else {
        return (!value.starts_with("$(")).then_some(value);
    };
    let after_name = expansion.trim_start_matches(|c: char| c.is_ascii_alphanumeric() || c == '_');
    let default = after_name.trim_start_matches(':').strip_prefix(['-', '='])?.strip_suffix('}')?;
    literal(default.trim_matches(['"', '\''])).filter(|default| !default.starts_with('$'))
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_the_default_of_an_expansion() {
        let text = "A=${A:-one}\nB=\"${B:=${C-two}}\"\nD=${E}\nF=${F:?unset}\nG=${G:-$H}";
        assert_eq!(assignments(text), [("A", "one"), ("B", "two")]);
    }

    #[test]
    fn reads_yaml() {
        let text = "A: a=b # z\nenv:\n  \"B\": 'two'\n  C: |\n    three\n  D: four\nE=x: y\n# Note: none";
        assert_eq!(
            assignments(text),
            [("A", "a=b"), ("B", "two"), ("C", "three"), ("D", "four"), ("E", "x: y")]
        );
    }

    #[test]
    fn reads_the_forms_of_an_env_file() {
        let text = "export A='x #y' # z\nB = two words # z\n#C=old\nD=$(pass d)\nE=\"one\ntwo\"\nF=\nG=last";
        assert_eq!(
            assignments(text),
            [("A", "x #y"), ("B", "two words"), ("C", "old"), ("E", "one\ntwo"), ("F", ""), ("G", "last")]
        );
    }
}
