//! Exporting, and verifying where there is no store.

use ed25519_dalek::{Signature, VerifyingKey};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::support::{Output, World};

/// The goal `alpha` has events before, between and after another's.
fn two_goals() -> (World, String) {
    let world = World::new();
    world.accepted("earlier");
    let alpha = world.accepted("alpha");
    world.accepted("other");
    world.audit_with(&format!("append --goal {alpha}"), r#"{"ci": "green"}"#).exits(0);
    (world, alpha)
}

fn verify_elsewhere(flags: &str, bundle: impl Into<Vec<u8>>) -> Output {
    let stranger = World::bare();
    let found = stranger.audit_with(&format!("verify - --json {flags}"), bundle);
    assert!(!stranger.path("home").exists());
    found
}

/// Written from the manual alone.
fn second_verifier(bundle: &str) -> bool {
    let sha256 = |text: &str| hex::encode(Sha256::digest(text));
    let bytes = |digits: &Value| hex::decode(digits.as_str().unwrap()).unwrap();
    let (first, events) = bundle.split_once('\n').unwrap();
    let header: Value = serde_json::from_str(first).unwrap();
    let key = VerifyingKey::try_from(&bytes(&header["key"])[..]).unwrap();
    let signature = Signature::from_slice(&bytes(&header["signature"])).unwrap();
    let mut ok =
        key.verify_strict(first.rsplit_once(r#","signature":"#).unwrap().0.as_bytes(), &signature).is_ok();
    let (mut head, mut pruned) = ("0".repeat(64), 0);
    for line in events.lines() {
        let event: Value = serde_json::from_str(line).unwrap();
        let (hashed, rest) = line.rsplit_once(r#","hash":"#).unwrap();
        let transcript = rest.split_once(r#","transcript":"#).unwrap().1.strip_suffix('}').unwrap();
        ok &= event[if header["goal_id"].is_null() { "prev" } else { "goal_prev" }] == head;
        head = sha256(hashed);
        ok &=
            event["hash"] == head && (transcript == "null" || event["transcript_hash"] == sha256(transcript));
        pruned += usize::from(transcript == "null" && !event["transcript_hash"].is_null());
    }
    ok && header["head"] == head
        && header["events"] == events.lines().count()
        && header["pruned_transcripts"] == pruned
}

#[test]
fn a_goals_bundle_verifies_elsewhere_and_tells_of_no_other_goal() {
    let (world, alpha) = two_goals();
    let [all, one] = ["export".into(), format!("export --goal {}", &alpha[..5])]
        .map(|args: String| world.audit(&args).exits(0).stdout);
    assert!(
        one.contains("I wrote alpha")
            && !one.contains("other")
            && !one.contains("earlier")
            && !one.contains(&world.latest_id())
    );
    for bundle in [&all, &one] {
        let found = verify_elsewhere("", &bundle[..]).exits(0);
        assert_eq!(
            found.fields("ok events head"),
            json!([true, bundle.lines().count() - 1, world.audit("verify --json").record()["head"]])
        );
        assert!(
            second_verifier(bundle)
                && !second_verifier(&bundle.replace("I wrote", "I wrought"))
                && !second_verifier(&bundle.replace("green", "red"))
        );
        verify_elsewhere("", format!("\u{feff}{}\r\n", bundle.replace('\n', "\r\n"))).exits(0);
    }
}

#[test]
fn an_edit_a_removal_a_swap_and_a_cut_are_each_caught_where_they_are() {
    let (world, alpha) = two_goals();
    for scope in [String::new(), format!("--goal {alpha}")] {
        let bundle = world.audit(&format!("export {scope}")).stdout;
        let lines = Vec::from_iter(bundle.split_inclusive('\n').map(str::to_owned));
        let (last, spoken) =
            (lines.len() - 1, lines.iter().position(|line| line.contains("I wrote")).unwrap());
        let seq = |line: usize| serde_json::from_str::<Value>(&lines[line]).unwrap()["seq"].as_u64().unwrap();
        let gaps = u64::from(!scope.is_empty());
        let caught = |change: &dyn Fn(&mut Vec<String>), reason: &str| {
            let mut changed = lines.clone();
            change(&mut changed);
            verify_elsewhere("", changed.concat()).exits(1).prints(reason).record()["first_bad"]
                .as_u64()
                .unwrap()
        };
        assert_eq!(
            caught(&|lines| lines[3] = lines[3].replace("\"round\":1", "\"round\":2"), "edited"),
            seq(3)
        );
        assert_eq!(
            caught(&|lines| lines[spoken] = lines[spoken].replace("I wrote", "I read"), "transcript"),
            seq(spoken)
        );
        assert_eq!(
            caught(
                &|lines| lines[spoken] =
                    lines[spoken].split("\"I wrote").next().unwrap().to_owned() + "null}\n",
                "transcript"
            ),
            seq(spoken)
        );
        assert_eq!(caught(&|lines| _ = lines.remove(3), "removed"), seq(3) + gaps);
        assert_eq!(caught(&|lines| lines.swap(3, 4), "moved"), seq(3) + gaps);
        assert_eq!(caught(&|lines| lines.truncate(5), "cut off"), seq(5));
        caught(&|lines| lines[last].truncate(50), "not a whole event");
        caught(&|lines| lines.push(lines[last].clone()), "added");
        caught(&|lines| _ = lines.remove(0), "header is missing");
        caught(
            &|lines| lines[0] = lines[0].replace("\"exported\":\"2", "\"exported\":\"1"),
            "not as it was signed",
        );
    }
}

#[test]
fn pins_refuse_a_sound_bundle_from_somebody_else() {
    let [(world, _), (forger, _)] = [two_goals(), two_goals()];
    let (key, head) = (
        world.audit("key").stdout,
        world.audit("verify --json").record()["head"].as_str().unwrap().to_owned(),
    );
    world.put("signer.pub", &key);
    for pin in [
        format!("--key {key}"),
        format!("--key {}", world.path("signer.pub").display()),
        format!("--head {}", head.to_uppercase()),
    ] {
        verify_elsewhere(&pin, world.audit("export").stdout).exits(0);
        verify_elsewhere(&pin, forger.audit("export").stdout).exits(1);
        world.audit(&format!("verify {pin}")).exits(0);
        forger.audit(&format!("verify {pin}")).exits(1);
    }
}

#[test]
fn what_is_no_bundle_is_bad_input() {
    let (world, _) = two_goals();
    for other in [
        String::new(),
        "hello\nworld\n".into(),
        "{}\n".into(),
        world.audit("log --json").stdout,
        "\0".repeat(3 << 20),
    ] {
        verify_elsewhere("", other).exits(2).says("not a bundle");
    }
    world.audit("verify nowhere").exits(2).says("nowhere");
    World::bare().audit("verify").exits(2).says("there is no store");
}
