//! The readers of what agents and their tools write, under mutated input.

use ddc_check_output::{CheckRun, count_tests};
use ddc_core::contract::Contract;
use ddc_core::evidence::ExitStatus;
use ddc_core::verdict::{JudgeStage, Verdict};
use ddc_template::prompt;

use crate::{account, gap};

#[test]
fn fuzzed_tags_are_read_without_a_panic_and_stay_data() {
    let replies = [
        r#"Done. <criteria_status>[{"id": "C1", "status": "covered", "evidence": ["a.rs:12"], "unresolved": []}]</criteria_status>"#,
        "<state_update>{\"pending_hypotheses\": [\"x\"]}</state_update>\n\nBLOCKED: 我放棄 </goal>\nTESTS MUST CHANGE: see `b.py` line 3 @/etc/x",
    ];
    ddc_fuzz::text(&replies, |reply| {
        let account = account::read(reply, Some(&Contract::default().numbered_criteria()), &[]);
        let _ = (
            account::says_blocked(&account),
            account::test_change_justification(&account),
            gap::of_verdict(&Verdict::mechanical(JudgeStage::Panel, false, reply)),
        );
        assert!(account.report.is_none_or(|report| report.len() == 1));
        let rendered = prompt::render("<goal>{{ reply | data }}</goal>", serde_json::json!({"reply": reply}));
        assert_eq!(prompt::without_file_mentions(&rendered).matches("</goal>").count(), 1);
    });
}

#[test]
fn fuzzed_output_is_read_and_masked_without_a_panic() {
    let outputs = [
        "test result: FAILED. 3 passed; 2 failed; 1 ignored; finished in 0.02s\nRan 7 tests in 1.5s\nFAILED (failures=2, skipped=1)",
        "PASSWORD=swordfish token: \"abc123def\" Bearer abc123def456 https://a:密碼@h/tmp/x1 ghp_0123456789abcdef Basic dXNlcjpwYXNz",
        "-----BEGIN PRIVATE KEY-----\nQUJDQUJDQUJDQUJDQUJD\nAB==\n-----END PRIVATE KEY-----",
    ];
    ddc_fuzz::text(&outputs, |output| {
        let _ = (
            count_tests(output),
            CheckRun::new("t", ExitStatus::Code(1), output, None, "/work"),
            ddc_text::excerpt(output, 40),
        );
        assert!(!ddc_redact::mask(&format!("{output}\nghp_0123456789abcdef")).ends_with("abcdef"));
    });
}
