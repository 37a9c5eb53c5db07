//! Writing to stdout and stderr. Secrets are masked here, and no text can drive the terminal.

use std::io::{self, IsTerminal, Write};
use std::sync::{LazyLock, OnceLock};
use std::time::Duration;

use comfy_table::{ContentArrangement, Table, presets};
use console::{Alignment, Style, Term};
use ddc_core::{Error, Result};
use serde::Serialize;
use textwrap::core::Word;
use textwrap::{WordSeparator, WordSplitter};

/// If fewer columns than this are left beside a label, its text goes below it, indented by `BELOW`.
const FEWEST_COLUMNS: usize = 36;
const BELOW: usize = 7;

/// Kept, so that a long listing does not ask for each line whether stdout is a terminal.
static STDOUT: LazyLock<Term> = LazyLock::new(Term::stdout);
static WRITE_ERROR: OnceLock<io::Error> = OnceLock::new();

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tone {
    Plain,
    Heading,
    Good,
    Bad,
    Waiting,
}

impl Tone {
    fn style(self) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Heading => Style::new().bold(),
            Self::Good => Style::new().green().bold(),
            Self::Bad => Style::new().red().bold(),
            Self::Waiting => Style::new().yellow().bold(),
        }
    }
}

/// Text for a person, gathered to be printed at once.
#[derive(Default)]
pub struct Page(String);

impl Page {
    /// A coloured label, then text whose further lines are indented to match.
    pub fn line(&mut self, tone: Tone, label: &str, text: &str) {
        let (label, columns) = (printable(label), columns(&STDOUT));
        let beside = console::measure_text_width(&label) + 1;
        let is_cramped =
            !text.is_empty() && beside > BELOW && columns.is_some_and(|all| all < beside + FEWEST_COLUMNS);
        let (gap, indent) = if is_cramped { ("\n", BELOW) } else { (" ", beside) };
        let is_too_long = columns.is_some_and(|all| all + 1 < beside);
        let label = if is_too_long { hanging(label.trim_end(), &STDOUT, BELOW) } else { label };
        let text = indented(gap, indent) + &hanging(text, &STDOUT, indent);
        self.0 += format!("{}{text}", tone.style().apply_to(label)).trim_end();
        self.0.push('\n');
    }

    /// One item of a verdict; `None` if it has not been ruled on.
    pub fn marked(&mut self, pass: Option<bool>, text: &str) {
        match pass {
            Some(true) => self.line(Tone::Good, "  pass", text),
            Some(false) => self.line(Tone::Bad, "  FAIL", text),
            None => self.line(Tone::Plain, "  open", text),
        }
    }

    /// Commands to paste, which are never wrapped. Where there is no room beside them, their purposes go above.
    pub fn commands(&mut self, commands: &[(String, &str)]) {
        let width =
            commands.iter().map(|(command, _)| console::measure_text_width(command)).max().unwrap_or(0);
        let beside = |command: &str, purpose| {
            format!("  {}  # {purpose}\n", console::pad_str(command, width, Alignment::Left, None))
        };
        let longest = commands
            .iter()
            .map(|(command, purpose)| console::measure_text_width(&beside(command, *purpose)))
            .max();
        let fits = columns(&STDOUT).is_none_or(|all| longest <= Some(all));
        for (command, purpose) in commands {
            self.0 += &printable(&if fits {
                beside(command, purpose)
            } else {
                format!("  # {purpose}\n  {command}\n")
            });
        }
    }

    pub fn section(&mut self, heading: &str) {
        self.0.push('\n');
        self.line(Tone::Heading, heading, "");
    }

    pub fn into_text(self) -> String {
        self.0
    }

    pub fn print(self) {
        write_stdout(&self.0);
    }
}

/// Masks secrets, and removes escape sequences and characters that move the cursor or reverse the text.
pub fn printable(text: &str) -> String {
    let plain = console::strip_ansi_codes(text).replace(ddc_text::is_deceptive, "");
    ddc_redact::mask(&plain).into_owned()
}

/// On a terminal, lines break between words. A path or a command's word is never split.
fn wrapped(text: &str, stream: &Term, indent: usize) -> String {
    let text = printable(text);
    let Some(columns) = columns(stream) else { return text };
    let options = textwrap::Options::new(columns.saturating_sub(indent).max(20));
    let options = options.word_separator(WordSeparator::Custom(words));
    textwrap::fill(&text, options.break_words(false).word_splitter(WordSplitter::NoHyphenation))
}

/// Wraps the text, and indents every line but the first.
fn hanging(text: &str, stream: &Term, indent: usize) -> String {
    indented(&wrapped(text, stream, indent), indent)
}

fn indented(text: &str, indent: usize) -> String {
    text.replace('\n', &format!("\n{:indent$}", ""))
}

/// Chinese and Japanese have no spaces, so a line may also end after any wide character.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let is_wide = |character: char| console::measure_text_width(character.encode_utf8(&mut [0; 4])) > 1;
    let pieces = line.split_inclusive(' ').flat_map(move |word| {
        let is_path = word.contains('/');
        word.split_inclusive(move |character| !is_path && is_wide(character))
    });
    Box::new(pieces.map(Word::from))
}

fn columns(stream: &Term) -> Option<usize> {
    stream.is_term().then(|| stream.size_checked())?.map(|(_, columns)| columns.into())
}

pub fn print(text: &str) {
    write_stdout(&(wrapped(text, &STDOUT, 0) + "\n"));
}

pub fn print_json(value: &impl Serialize) {
    write_stdout(&format!("{}\n", ddc_redact::masked_json(value)));
}

/// Prints a document such as a bundle as it is. Returns false once nobody is reading.
pub fn print_exactly(text: &str) -> bool {
    write_stdout(text);
    has_reader()
}

/// The bytes are not masked and could hold escape sequences, so a terminal is refused.
pub fn print_bytes(bytes: &[u8]) -> Result<()> {
    if io::stdout().is_terminal() {
        return Err(
            Error::input("raw bytes are not printed to a terminal").hint("send them to a file or a pipe")
        );
    }
    write_stdout(bytes);
    Ok(())
}

pub fn has_reader() -> bool {
    WRITE_ERROR.get().is_none()
}

/// An item of a long listing. Except on a terminal, it is one line.
pub fn print_row(tone: Tone, label: &str, text: &str) {
    let mut page = Page::default();
    page.line(tone, label, text);
    page.print();
}

pub fn print_table<const COLUMNS: usize>(
    header: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) {
    let mut table = Table::new();
    table
        .load_style(presets::NOTHING)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_header(header);
    table.add_rows(rows.map(|row| row.map(|cell| printable(&cell))));
    table.column_iter_mut().for_each(|column| _ = column.set_padding((0, 2)));
    write_stdout(&(table.trim_fmt() + "\n"));
}

/// In colour on a terminal; elsewhere byte for byte, so that it can be applied.
pub fn print_patch(patch: &str) {
    if !io::stdout().is_terminal() {
        return write_stdout(patch);
    }
    let paint = |line: &str| {
        let style = match line.as_bytes() {
            [b'+', ..] => Style::new().green(),
            [b'-', ..] => Style::new().red(),
            [b'@', ..] => Style::new().cyan(),
            [] | [b' ', ..] => Style::new(),
            _ => Style::new().bold(),
        };
        format!("{}\n", style.apply_to(line))
    };
    write_stdout(&printable(patch).lines().map(paint).collect::<String>());
}

/// A line on stderr. There is nobody to tell if that fails.
pub fn note(text: &str) {
    let _ = io::stderr().write_all((wrapped(text, &Term::stderr(), 0) + "\n").as_bytes());
}

pub(crate) fn labelled(tone: Tone, label: &str, text: &str) {
    let stderr = Term::stderr();
    let text = hanging(text, &stderr, if stderr.is_term() { label.len() + 1 } else { 0 });
    let _ = writeln!(io::stderr(), "{} {text}", tone.style().for_stderr().apply_to(label));
}

/// Such as `0:07` or `1:02:03`.
pub fn clock(time: Duration) -> String {
    let (hours, minutes, seconds) = (time.as_secs() / 3600, time.as_secs() / 60 % 60, time.as_secs() % 60);
    if hours > 0 { format!("{hours}:{minutes:02}:{seconds:02}") } else { format!("{minutes}:{seconds:02}") }
}

/// A failed write must not abandon a goal in mid-round, so it is only remembered.
pub(crate) fn write_stdout(text: &(impl AsRef<[u8]> + ?Sized)) {
    if let Err(error) = io::stdout().write_all(text.as_ref()) {
        WRITE_ERROR.get_or_init(|| error);
    }
}

/// A reader that went away is no error; a full disk is.
pub(crate) fn confirm_written<T>(result: T) -> Result<T> {
    match WRITE_ERROR.get().filter(|error| error.kind() != io::ErrorKind::BrokenPipe) {
        Some(error) => Err(Error::system(format!("cannot write to stdout: {error}"))),
        None => Ok(result),
    }
}
