//! `ddc-eval stats`.

use serde_json::{Value, json};

use crate::support::{Output, World};

/// Twelve cases in clusters of six, four and two.
const PASSES: [(&str, &str); 2] = [("alpha", "111110100111"), ("beta", "101000100010")];

fn rows() -> impl Iterator<Item = (String, char, &'static str, bool)> {
    PASSES.into_iter().flat_map(|(model, passes)| {
        passes
            .chars()
            .zip("aaaaaabbbbcc".chars())
            .enumerate()
            .map(move |(case, (pass, cluster))| (format!("c{case}"), cluster, model, pass == '1'))
    })
}

fn stats(content: impl Into<Vec<u8>>) -> Output {
    let world = World::bare();
    Output::with_stdin(world.eval_command("stats - --json"), content)
}

fn clean() -> String {
    rows().fold("case,cluster,model,pass,cost_usd\n".into(), |all, (case, cluster, model, pass)| {
        all + &format!("{case},{cluster},{model},{},0.25\n", u8::from(pass))
    })
}

#[test]
fn the_figures_are_those_of_the_matrix_formulas() {
    let report = stats(clean()).exits(0).record();
    let rounded = |of: &Value, fields: &str| {
        Vec::from_iter(fields.split(' ').map(|field| format!("{:.4}", of[field].as_f64().unwrap()))).join(" ")
    };
    // Computed apart, from the hat matrix, with numpy and scipy.
    assert_eq!(
        rounded(&report["cells"][0], "mean se_clt se_clustered df ci95_low ci95_high"),
        "0.7500 0.1306 0.1264 1.6667 0.0656 1.0000"
    );
    assert_eq!(rounded(&report["comparisons"][0], "mean se_clustered ci95_low"), "0.4167 0.0913 -0.3626");
    assert_eq!(
        json!([report["winners"][0]["model"], report["winners"][0]["resolved"], report["runs"]]),
        json!(["alpha", true, 24])
    );
}

#[test]
fn a_file_as_people_save_it_gives_the_same_report() {
    let lines = |line: fn(String, char, &str, bool) -> String| {
        Vec::from_iter(rows().map(|(case, cluster, model, pass)| line(case, cluster, model, pass)))
    };
    let spreadsheet = lines(|case, cluster, model, pass| {
        format!("\"{model}\"; {case};{};0,25;{cluster};\r\n", if pass { "TRUE" } else { "false" })
    });
    let tabs = lines(|case, cluster, model, pass| {
        format!("{case}\t{cluster}\t{model}\t{}\t$0.25\n\n", if pass { "Pass" } else { "FAIL" })
    });
    let objects = lines(|case, cluster, model, pass| {
        json!({"Case": case, "cluster": cluster, "model": model, "passed": pass, "cost_usd": 0.25})
            .to_string()
    });
    let tabs = "case\tcluster\tmodel\tpass\tcost\n".to_owned() + &tabs.into_iter().rev().collect::<String>();
    let expected = stats(clean()).stdout;
    for variant in [
        format!(
            "\u{feff}Results, week 3\r\n;;;\r\nMODEL;Case ID;Pass;Cost (USD);Cluster;\r\n{};;;;\r\n",
            spreadsheet.concat()
        )
        .into_bytes(),
        "\u{feff}".encode_utf16().chain(tabs.encode_utf16()).flat_map(u16::to_le_bytes).collect(),
        objects.join("\n").into_bytes(),
        format!("[{}]", objects.join(",\n")).into_bytes(),
    ] {
        assert_eq!(stats(variant).exits(0).stdout, expected);
    }
}

#[test]
fn repeats_make_one_score_and_errors_none() {
    let cell =
        stats("case,model,pass\na,m,1\na,M,0\na,m,error\nb,m,1\nc,m,\n").exits(0).record()["cells"][0].take();
    assert_eq!(json!([cell["n"], cell["mean"], cell["runs"], cell["errored"]]), json!([2, 0.75, 5, 2]));
}

#[test]
fn what_cannot_be_read_for_certain_is_refused_with_its_line() {
    for (content, said) in [
        ("case,model,pass\na,m,1\nb,m,maybe\n", "line 3: `maybe` is not a result"),
        ("case,model,pass\na,m,75\n", "line 2: `75`"),
        ("case,model,pass\na,m,0,5\n", "line 2 has more values"),
        ("case;model;pass;cost\na;m;1;1,250\n", "not a plain cost"),
        ("case,model,pass\na,,1\n", "line 2 has no model"),
        ("case,cluster,model,pass\na,x,m,1\na,y,n,1\n", "line 3: the case `a`"),
        ("{\"case\": \"a\", \"model\": \"m\", \"pass\": 1}\n{\"case\": \"b\"}", "line 2 lacks"),
        ("name,model,outcome\n", "no line names the columns"),
        ("case,model,pass\n", "0 models"),
    ] {
        stats(content).exits(2).says(said);
    }
}
