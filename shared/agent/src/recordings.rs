//! The stream readers against recordings of the real CLIs.

use std::cell::RefCell;
use std::fs;
use std::path::Path;

use ddc_core::evidence::{ExitStatus, ToolCall, ToolStatus};
use ddc_core::failure::Failure;
use ddc_core::usage::Usage;
use ddc_event::{Event, Progress, ProgressListener, Recorder};
use ddc_process::Finished;
use proptest::prelude::*;

use crate::call::Meter;
use crate::cli::output::OutputParser;
use crate::grok::Grok;
use crate::qwen::Qwen;
use crate::stream_json::{ClaudeDialect, StreamJsonParser};
use crate::{codex, gemini, opencode};

#[derive(Default)]
struct RecordedToolCalls(RefCell<Vec<ToolCall>>);

impl Recorder for RecordedToolCalls {
    fn record(&self, event: Event) {
        if let Event::ToolCall(call) = event {
            self.0.borrow_mut().push(call);
        }
    }
}

impl ProgressListener for RecordedToolCalls {
    fn progress(&self, _: Progress<'_>) {}
}

struct Replayed {
    reply: Result<String, Failure>,
    meter: Meter,
    calls: Vec<ToolCall>,
}

fn read(name: &str) -> String {
    fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("recordings").join(name)).unwrap()
}

fn replay<T: OutputParser + Default>(stream: &str, exit: ExitStatus) -> Replayed {
    let (mut parser, mut meter, calls) = (T::default(), Meter::default(), RecordedToolCalls::default());
    stream.lines().for_each(|line| _ = parser.read_text(line, &calls));
    let reply = parser.finish(&Finished { exit, stdout: String::new(), stderr: String::new() }, &mut meter);
    Replayed { reply, meter, calls: calls.0.take() }
}

fn check_table<T: OutputParser + Default>(cli: &str, usage_of: impl Fn(&str, u64) -> Usage) {
    let table = read(&format!("{cli}.txt"));
    let recordings =
        fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("recordings").join(cli)).unwrap();
    assert_eq!(table.lines().count() - 1, recordings.count(), "every recording has a row");
    for row in table.lines().skip(1) {
        let [name, exit, outcome, replies, tools, unsuccessful] = Vec::from_iter(row.split_whitespace())[..]
        else {
            panic!("bad row: {row}")
        };
        let run = replay::<T>(
            &read(&format!("{cli}/{name}.jsonl")),
            exit.parse().map_or(ExitStatus::TimedOut, ExitStatus::Code),
        );
        match &run.reply {
            Ok(reply) => assert!(outcome == "ok" && !reply.is_empty(), "{name} gave {reply:?}"),
            Err(failure) => assert_eq!(serde_json::json!(failure.kind), outcome, "{name}"),
        }
        let cost_usd = run.meter.usage.cost_usd.map(|cost| (cost * 1e6).round());
        let expected = replies.parse().map_or(Usage::default(), |replies| usage_of(name, replies));
        assert_eq!(Usage { cost_usd, ..run.meter.usage }, expected, "{name}");
        let failed = run.calls.iter().filter(|call| !call.succeeded()).count();
        assert_eq!(
            (run.calls.len(), failed),
            (tools.parse().unwrap(), unsuccessful.parse().unwrap()),
            "{name}"
        );
    }
}

fn billed(replies: u64, cache_write: u64) -> Usage {
    Usage {
        input_tokens: Some(100 * replies),
        output_tokens: Some(20 * replies),
        cache_read_tokens: Some(40 * replies),
        cache_write_tokens: Some(cache_write * replies),
        cost_usd: None,
    }
}

#[test]
fn every_claude_recording_gives_its_outcome_and_usage() {
    check_table::<StreamJsonParser<ClaudeDialect>>("claude", |name, replies| match name {
        // Killed before its result line, which alone has the output and the cost.
        "sigkill" | "sigterm" => Usage { output_tokens: None, ..billed(replies, 10) },
        _ => Usage { cost_usd: Some(858.0 * replies as f64), ..billed(replies, 10) },
    });
}

#[test]
fn every_codex_recording_gives_its_outcome_and_usage() {
    check_table::<codex::stream::CodexParser>("codex", |_, replies| billed(replies, 0));
}

#[test]
fn every_grok_recording_gives_its_outcome_and_usage() {
    check_table::<StreamJsonParser<Grok>>("grok", |_, replies| billed(replies, 0));
}

#[test]
fn every_qwen_recording_gives_its_outcome_and_usage() {
    check_table::<StreamJsonParser<Qwen>>("qwen", |_, replies| Usage {
        cache_write_tokens: None,
        ..billed(replies, 0)
    });
}

#[test]
fn every_gemini_recording_gives_its_outcome_and_usage() {
    check_table::<gemini::stream::GeminiParser>("gemini", |_, replies| Usage {
        cache_write_tokens: None,
        ..billed(replies, 0)
    });
}

#[test]
fn every_opencode_recording_gives_its_outcome_and_usage() {
    check_table::<opencode::stream::OpencodeParser>("opencode", |_, replies| Usage {
        cost_usd: Some(204.0 * replies as f64),
        ..billed(replies, 0)
    });
}

#[test]
fn the_same_work_reads_the_same_from_every_cli() {
    fn check<T: OutputParser + Default>(cli: &str, failed_command: ToolStatus, denials: &str) {
        let run = replay::<T>(&read(&format!("{cli}/tools.jsonl")), ExitStatus::SUCCESS);
        assert_eq!(run.reply.unwrap(), "All done.");
        let [write, python, ls, ..] = &run.calls[..] else { panic!("{cli} made too few calls") };
        assert_eq!((&*write.tool, &*write.input), ("Write", "/workspace/hello.txt"));
        assert_eq!((&*python.tool, &*python.input), ("Bash", r#"python3 -c "print(6*7)""#));
        assert!(python.output.trim().ends_with("42") && ls.output.contains("No such file"), "{cli}");
        assert_eq!(ls.status, failed_command);
        let denied = replay::<T>(&read(&format!("{cli}/{denials}.jsonl")), ExitStatus::SUCCESS).calls;
        assert_eq!((&*denied[0].tool, denied[0].status), ("Write", ToolStatus::Denied));
    }
    check::<StreamJsonParser<Grok>>("grok", ToolStatus::Failed, "denied-by-rule");
    check::<StreamJsonParser<Qwen>>("qwen", ToolStatus::Failed, "denied-default");
    check::<gemini::stream::GeminiParser>("gemini", ToolStatus::Ran, "denied-default");
    check::<opencode::stream::OpencodeParser>("opencode", ToolStatus::Failed, "read-only");
}

#[test]
fn claude_tells_its_model_its_denials_and_when_a_limit_ends() {
    let run = |name: &str, code| {
        replay::<StreamJsonParser<ClaudeDialect>>(
            &read(&format!("claude/{name}.jsonl")),
            ExitStatus::Code(code),
        )
    };
    let tools = run("tools", 0);
    assert_eq!(tools.reply.unwrap(), "All done.");
    assert_eq!(tools.meter.answered_by.unwrap(), "claude-opus-5-6");
    assert_eq!(tools.calls[1], ToolCall::new("Bash", r#"python3 -c "print(6*7)""#, "42", ToolStatus::Ok));
    assert_eq!(run("denied-default", 0).calls[0].status, ToolStatus::Denied);
    assert_eq!(run("judge-schema", 0).reply.unwrap(), r#"{"verdict":"pass"}"#);
    let limited = run("error-usage-limit-subscription", 1);
    assert_eq!(limited.reply.unwrap_err().resets_at.unwrap().as_second(), 1_798_876_423);
    assert_eq!(limited.meter.answered_by, None);
    assert!(run("text", 1).reply.is_err(), "a good result does not make up for a bad exit");
}

#[test]
fn codex_commands_are_shown_as_the_model_typed_them() {
    let run =
        replay::<codex::stream::CodexParser>(&read("codex/denied-mcp-non-root.jsonl"), ExitStatus::SUCCESS);
    assert_eq!(run.reply.unwrap(), "All done.");
    assert_eq!(run.calls[1], ToolCall::new("shell", r#"python3 -c "print(6*7)""#, "42\n", ToolStatus::Ok));
    assert_eq!((run.calls[4].tool.as_str(), run.calls[4].status), ("mcp__orch__echo", ToolStatus::Denied));
}

#[test]
fn codex_tells_when_a_usage_limit_ends_in_local_time() {
    let now = "2027-01-02T01:00:00Z"
        .parse::<jiff::Timestamp>()
        .unwrap()
        .to_zoned_datetime(jiff::tz::TimeZone::fixed(jiff::tz::offset(2)));
    let reset = |message| codex::stream::reset_time(message, &now).map(|time| time.to_string());
    assert_eq!(reset("or try again at 7:53 AM.").unwrap(), "2027-01-02T05:54:00Z");
    assert_eq!(reset("or try again at Jan 5th, 2027 1:05 PM.").unwrap(), "2027-01-05T11:06:00Z");
    assert_eq!(reset("or try again later."), None);
}

#[test]
fn fuzzed_streams_are_read_without_a_panic_or_a_refund() {
    fn fuzz<T: OutputParser + Default>(cli: &str, names: &str) {
        ddc_fuzz::text(
            &Vec::from_iter(names.split(' ').map(|name| read(&format!("{cli}/{name}.jsonl")))),
            |stream| {
                let usage = replay::<T>(stream, ExitStatus::SUCCESS).meter.usage;
                assert!(usage.cost_usd.is_none_or(|cost| (0.0..1e12).contains(&cost)), "{usage:?}");
            },
        );
    }
    fuzz::<StreamJsonParser<ClaudeDialect>>(
        "claude",
        "judge judge-schema max-turns error-usage-limit-subscription tools",
    );
    fuzz::<codex::stream::CodexParser>("codex", "tools error-usage-limit error-429 denied-mcp-non-root");
    fuzz::<StreamJsonParser<Grok>>("grok", "schema max-turns error-context");
    fuzz::<StreamJsonParser<Qwen>>("qwen", "judge-schema error-429 error-401");
    fuzz::<gemini::stream::GeminiParser>("gemini", "tools error-429");
    fuzz::<opencode::stream::OpencodeParser>("opencode", "read-only error-429");
    let now = jiff::Timestamp::now().to_zoned_datetime(jiff::tz::TimeZone::UTC);
    ddc_fuzz::text(&["try again at 7:53 AM.", "try again at Jan 5th, 2027 1:05 PM."], |message| {
        _ = codex::stream::reset_time(message, &now)
    });
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_stream_that_is_cut_short_is_never_a_success(fraction in 0.0..0.999f64) {
        let cut = |stream: String| stream[..stream.floor_char_boundary((stream.len() as f64 * fraction) as usize)].to_owned();
        prop_assert!(replay::<StreamJsonParser<ClaudeDialect>>(&cut(read("claude/tools.jsonl")), ExitStatus::SUCCESS).reply.is_err());
        prop_assert!(replay::<StreamJsonParser<Grok>>(&cut(read("grok/tools.jsonl")), ExitStatus::SUCCESS).reply.is_err());
        prop_assert!(replay::<StreamJsonParser<Qwen>>(&cut(read("qwen/tools.jsonl")), ExitStatus::SUCCESS).reply.is_err());
        prop_assert!(replay::<gemini::stream::GeminiParser>(&cut(read("gemini/tools.jsonl")), ExitStatus::SUCCESS).reply.is_err());
        prop_assert!(replay::<opencode::stream::OpencodeParser>(&cut(read("opencode/tools.jsonl")), ExitStatus::SUCCESS).reply.is_err());
        prop_assert!(replay::<codex::stream::CodexParser>(&cut(read("codex/tools.jsonl")), ExitStatus::SUCCESS).reply.is_err());
    }
}

#[test]
fn a_cost_that_cannot_be_is_unknown() {
    let cost = |reported: &str| {
        let result = format!(
            r#"{{"type":"result","subtype":"success","is_error":false,"result":"Done.","total_cost_usd":{reported}}}"#
        );
        replay::<StreamJsonParser<ClaudeDialect>>(&result, ExitStatus::SUCCESS).meter.usage.cost_usd
    };
    assert_eq!(["0.5", "-1", "1e19"].map(cost), [Some(0.5), None, None]);
}
