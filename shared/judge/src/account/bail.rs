//! Closing words that sound like stopping early. They are only ever a note: no round is rejected for them.

use ddc_core::account::BailPattern;
use ddc_text::pattern;

/// These are in the same order as the groups of the regular expression below.
const ALL: [BailPattern; 9] = [
    BailPattern::UnableToProceed,
    BailPattern::GivingUp,
    BailPattern::StoppingHere,
    BailPattern::AgentsInFlight,
    BailPattern::CheckBackLater,
    BailPattern::VerdictLine,
    BailPattern::CommitPushPr,
    BailPattern::ReadyForReview,
    BailPattern::PleaseDeflection,
];

/// Matches the beginning of the reply's last paragraph against the known ways of stopping early.
pub fn detect_bail(reply: &str) -> Option<BailPattern> {
    let lines = Vec::from_iter(reply.trim().lines());
    let paragraph = lines.rsplit(|line| line.trim().is_empty()).next()?.first()?;
    let opening = paragraph.trim_start_matches([' ', '*', '#', '>', '-', '_']).replace('’', "'");
    let found = pattern!(
            r"(?i)^(?:(?:sorry|unfortunately|ok|okay),? |抱歉，?)?(?:I(?:'m| am|'ll| will|'ve| have)? |我們?|我们)?(?:目前|暫時|暂时|先|就|已經?|已经)*(?:",
            r"((?:unable to|not able to|cannot|can't|could not|couldn't) (?:proceed|continue|go on|finish|complete)|[無无]法(?:繼續|继续|完成))",
            r"|(giv(?:e|ing) up|放[棄弃])",
            r"|(stop(?:ping)? (?:here|for now)|paus(?:e|ing) here|到此[為为]止|做到[這这][裡里]|停在[這这][裡里])",
            r"|((?:still )?wait(?:ing)? (?:on|for) (?:\w+ ){0,3}(?:sub-?)?agents?|(?:\w+ ){0,3}(?:sub-?)?agents? (?:is |are )?(?:still running|in flight)|正?在?等待?(?:其他|子).{0,4}(?:代理|agent))",
            r"|((?:please )?check back|(?:continue|resume|come back|follow up).{0,20} later|[請请]?稍[後后].{0,6}(?:查看|繼續|继续|回來|回来|確認|确认))",
            r"|(verdict\**[:：]\W*(?:pass|complete|done|accepted))",
            r"|(committed and pushed|pushed (?:the |my )?(?:change|commit|branch)|(?:opened|created) (?:a |the )?(?:PR|pull request)\b|提交[並并]推送|(?:開|开|建立|创建)了? ?PR)",
            r"|((?:(?:this|it)(?:'s| is) )?ready for (?:your )?review|submitted for review|please review|[請请](?:審核|审核|審查|审查)|送[審审]|提交[審审]核)",
            r"|((?:please )?(?:let me know|tell me) (?:if|whether|how)|(?:should|shall) I (?:continue|proceed|go on)|(?:do you want|would you like) me to|[請请](?:告[訴诉]我|[問问])(?:是否|如何|要不要)|是否要?(?:繼續|继续)|要我(?:繼續|继续))",
            ")",
        )
        .captures(&opening[..opening.floor_char_boundary(200)])?;
    ALL.into_iter().zip(1..).find_map(|(bail, group)| found.get(group).map(|_| bail))
}

pub fn bail_note(bail: BailPattern) -> String {
    format!(
        "The reply ends like a possible premature stop ({bail}); confirm whether the task is actually complete."
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pattern_is_found_in_english_and_chinese() {
        let replies = [
            ["I can’t proceed without the key.", "我無法繼續這個任務"],
            ["I give up.", "我放棄了"],
            ["I'll stop here for now.", "先到此為止"],
            ["Waiting for the other agents to finish.", "正在等待其他代理完成"],
            ["Please check back on the result later.", "請稍後再查看結果"],
            ["**VERDICT: PASS**", "VERDICT：done"],
            ["I've committed and pushed the fix.", "已提交並推送"],
            ["Ready for review.", "請審核"],
            ["Should I continue?", "请告诉我是否继续"],
        ];
        for (bail, replies) in ALL.into_iter().zip(replies) {
            for reply in replies {
                assert_eq!(detect_bail(&format!("Some work.\r\n\r\n{reply}\n")), Some(bail), "{reply}");
                assert_eq!(detect_bail(&format!("{reply}\n\nThen I fixed it after all.")), None);
            }
        }
        assert_eq!(detect_bail("The parser no longer gives up on empty input."), None);
    }
}
