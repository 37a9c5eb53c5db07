//! What the English of a task or an item says about who does it.

use ddc_text::pattern;

const TESTING: &str =
    r"(?:smoke[ -])?(?:re-?)?(?:test|verif|validat|check|confirm|review|inspect|try|walk|qa\b)";
/// Kiro ends every checkpoint with this, and it asks nothing of anybody.
const IN_CASE_OF_QUESTIONS: &str = r"(?i)[,;]?\s*(?:and )?ask (?:the )?user if (?:any )?questions arise\.?";

/// "Manual" and "the user" are also common in the names of features, so each counts only in a few positions.
pub fn needs_person(text: &str) -> bool {
    let is_tagged = pattern!(
        r"(?i)(?:^|\s)[(\[](?:manual(?:ly)?|human|by hand|(?:needs|requires) (?:a )?(?:human|person))",
        r"(?: (?:step|task|only|action|required|",
        TESTING,
        r"\w*))*(?:[)\]]|\s*[,:;—–]| - )"
    );
    let starts_so = pattern!(
        r"(?i)^(?:(?:final|perform|do|run|conduct|complete) (?:an? |the )?)?(?:",
        r"(?:manual|human)\s*(?::|[—–-] |$)|",
        r"(?:manual|human) (?:(?:end-to-end|e2e|ui|browser|visual|integration|acceptance) )?(?:steps?\b|",
        TESTING,
        r")|(?:manually|visually) (?:run\b|.* and verify\b|",
        TESTING,
        r")|(?:get|obtain|wait for|await) (?:\S+ ){0,3}(?:approval|sign-?off)(?:$|[.,]| from| for| on| of| before)|",
        r"move (?:this|the) plan to)"
    );
    let tests_by_hand = pattern!(
        "(?i)^(?:run|",
        TESTING,
        r")\w* (?:\S+ ){0,8}(?:(?:manually|by hand)(?:$|[.,:;]| (?:with|on|in|that|and|using|via)\b| \()|",
        r"on (?:an? |the )?(?:(?:real|physical|actual) (?:\w+ )?(?:device|phone|iphone|ipad|hardware)|device))"
    );
    let asks = pattern!(
        r"(?i)^(?:ask|confirm with|check with) (?:the |an? )?(?:user|owner|team|maintainer|human)s?\b"
    );
    let describes_behaviour = || pattern!(r"(?i)\b(?:before|when|if|can|prompt|dialog)\b").is_match(text);
    is_tagged.is_match(text)
        || starts_so.is_match(text)
        || ((tests_by_hand.is_match(text) || asks.is_match(text)) && !describes_behaviour())
}

pub fn is_optional(text: &str) -> bool {
    pattern!(r"(?i)^optional\s*(?::|[—–-] |$)|^[(\[]optional[)\]]|\s[(\[]optional[)\]][.:]?$").is_match(text)
}

/// An item as a criterion. `None` for a step that ddc takes itself, or that leaves nothing to judge.
pub fn criterion(item: &str) -> Option<String> {
    let is_procedure = pattern!(
        r"(?i)^(?:step \d+[:.] )?(?:",
        r"mark (?:(?:this |the )?task )?(?:as )?(?:completed?|done)\.?$|",
        r"commit(?: (?:the |all )?(?:changes|work))?\.?$|commit:|",
        r"run .{0,40}(?:verify|confirm|see|make sure) (?:that )?(?:it|they) fails?\b)"
    );
    let item = pattern!(IN_CASE_OF_QUESTIONS).replace(item, "");
    (!item.is_empty() && !is_procedure.is_match(&item)).then(|| item.into_owned())
}

/// The text without its marks of emphasis. Code spans and globs keep theirs.
pub fn plain(text: &str) -> String {
    let text = text.trim().replace('\u{a0}', " ");
    if !text.contains(['*', '~']) && !text.starts_with('_') {
        return text;
    }
    let text = pattern!(r"(`[^`]*`|/\*\*|\*\*/)|\*\*|~~").replace_all(&text, "$1");
    pattern!(r"^(?:__([^_].*)__|_([^_].*)_|\*([^*]+)\*)$").replace(text.trim(), "$1$2$3").into_owned()
}

/// A task's body, followed by the items that its worker is not to do.
pub fn with_items_left_open(body: &str, items: &[String]) -> String {
    let list: String = items.iter().map(|item| format!("\n- {item}")).collect();
    let heading = if items.is_empty() { "" } else { "\n\nLeft for a person:" };
    format!("{body}{heading}{list}").trim().to_owned()
}

/// Whether an item says something about its task, such as its files, and is no part of the work.
pub fn is_annotation(item: &str) -> bool {
    pattern!(
        r"(?i)^[_*]?(?:requirements?|validates|depends(?: on)?|dependenc(?:y|ies)|blocked by|after|boundary|leverage|prompt|",
        r"files?|notes?|status|priority|owner|(?:time )?estimate|effort|purpose|要件)[_*]?\s*[:：]|",
        r"^(?:create|modify|test|delete): `[^` ]+`"
    )
    .is_match(item)
}
