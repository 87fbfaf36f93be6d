//! The plugin's commands that need no cluster.

use crate::common::*;

async fn offline(arguments: &str, input: impl Into<Vec<u8>>) -> Ran {
    let mut command = program("kubectl-jobset");
    command.args(arguments.split(' '));
    run(command, input).await
}

fn chain() -> String {
    std::fs::read_to_string(tools::root().join("examples/depends-on.yaml")).unwrap()
}

#[tokio::test]
async fn every_example_is_clean() {
    let ran = offline("lint -f examples -f examples/recipes --feature-gates AllAlpha=true", "").await;
    assert!(ran.code == 0 && ran.stdout.ends_with("JobSets checked: 0 errors, 0 warnings\n"), "{}", ran.text);
}

#[tokio::test]
async fn a_finding_has_its_place_its_line_and_a_suggestion() {
    for (from, to, parts) in [
        (
            "parallelism: 4",
            "paralelism: 4",
            &[":11: error: spec.replicatedJobs[2].template.spec.paralelism", "did you mean parallelism?"][..],
        ),
        ("enableDNSHostnames: true", "maxRestarts: 3", &["<stdin>:11:5: error", "it belongs under spec.failurePolicy"]),
        (
            "- name: launcher\n          status",
            "- name: lancher\n          status",
            &["spec.replicatedJobs[2].dependsOn[1].name", "earlier"],
        ),
        ("  name: chain", "\tname: chain", &["<stdin>:7:2: error", "tab"]),
        ("  name: chain", "  name: chain\n  name: again", &["<stdin>:8:3: error", "duplicate mapping key `name`"]),
        ("  name: chain", "  name: \"\\e[2Jchain\"", &["metadata.name"]),
    ] {
        let ran = offline("lint -f -", chain().replacen(from, to, 1)).await;
        assert!(ran.code == 1 && !ran.text.contains('\x1b'), "{ran:?}");
        assert_mentions(&ran.stdout, parts);
    }
    let warned = offline("lint -f - -o json", jobset("js", []).to_string()).await;
    assert_eq!((warned.code, warned.stdout.contains("nothing to run")), (0, true));
    assert_eq!([offline("lint", "").await.code, offline("lint -f absent.yaml", "").await.code], [2, 1]);
}

#[tokio::test]
async fn every_ordinary_spelling_renders_alike() -> Result<()> {
    let plain = chain();
    let value = read("examples/depends-on.yaml")?.remove(0);
    let utf16 =
        |unit: fn(u16) -> [u8; 2]| format!("\u{feff}{plain}").encode_utf16().flat_map(unit).collect::<Vec<u8>>();
    let anchored = plain.replacen(
        "- name: initializer\n          status: Complete",
        "- &done {name: initializer, status: Complete}",
        1,
    );
    let texts = [
        plain.replace('\n', "\r\n"),
        format!("\u{feff}{plain}"),
        format!("---\n# nothing\n---\napiVersion: v1\nkind: ConfigMap\n---\n{plain}...\n"),
        format!("{plain}# the end"),
        plain.replace(": true", ": yes").replace("parallelism: 4", "parallelism: 04"),
        anchored.replacen("- name: initializer\n          status: Complete", "- <<: *done", 1),
        value.to_string(),
        format!("{value:#}").replace("  ", "\t"),
        json!({"apiVersion": "v1", "kind": "List", "items": [value]}).to_string(),
    ];
    let expected = offline("render -f -", plain.clone()).await.stdout;
    assert_eq!(
        yaml::values(&expected)?.iter().map(|child| text(&child["kind"])).collect::<Vec<_>>(),
        ["Service", "Job", "Job", "Job"]
    );
    for (row, spelling) in
        texts.map(String::into_bytes).into_iter().chain([utf16(u16::to_le_bytes), utf16(u16::to_be_bytes)]).enumerate()
    {
        assert_eq!(offline("render -f -", spelling).await.text, expected, "row {row}");
    }
    Ok(())
}

#[tokio::test]
async fn the_file_limit_is_exact_and_a_bomb_is_refused_in_little_memory() {
    let capped = async |input: String| {
        let mut command = std::process::Command::new("sh");
        command
            .args(["-c", r#"ulimit -d 524288; ulimit -t 60; exec "$0" lint -f -"#])
            .arg(tools::binary("kubectl-jobset").unwrap());
        run(command, input).await
    };
    let padded = |size: usize| format!("{}#{}", chain(), "x".repeat(size - chain().len() - 1));
    assert_eq!(capped(padded(32 << 20)).await.code, 0);
    let bomb: Vec<String> =
        (1..40).map(|level| format!("a{level}: &a{level} [*a{0}, *a{0}, *a{0}]", level - 1)).collect();
    for input in [padded((32 << 20) + 1), format!("a0: &a0 x\n{}", bomb.join("\n"))] {
        let ran = capped(input).await;
        assert!(ran.code == 1 && ran.stdout.contains("larger than 32 MiB"), "{}", ran.text);
    }
}

#[tokio::test]
async fn the_graph_has_three_forms_and_completion_is_offered() {
    for (arguments, part) in [
        ("graph -f -", "└─ worker (1 Job)  after initializer is Complete and launcher is Ready"),
        ("graph -f - -o mermaid", "s0 -->|Complete| s2"),
        ("graph -f - -o dot", "s1 -> s2 [label=\"Ready\"];"),
        ("completion bash", "terminate"),
    ] {
        assert_mentions(&offline(arguments, chain()).await.stdout, &[part]);
    }
}

#[tokio::test]
async fn a_manifest_means_what_it_means_to_kubectl() -> Result<()> {
    let cluster = bare().await;
    let scalars = "010 08 0o17 0x1F 0b11 1_000 +1 1e3 1.0 .5 -0 1:30 2024-01-01 y n on Off TRUE ~ Null '010' \
        12345678901234567890123 1.2.3 0x 1e e3 = 1__0 0_8 +.5 1. 2001-12-14t21:59:43.10-05:00";
    let maps = [
        "{a: 1, <<: {a: 2, b: 2}}",
        "{<<: {a: 2, b: 2}, a: 1}",
        "{<<: [{a: 1}, {a: 2, b: 2}]}",
        "{<<: {a: 1, <<: {a: 2}}}",
        "{'<<': {a: 1}}",
        "{on: a, 1: b, 010: c}",
        "!!str 1",
    ];
    let mut differences = Vec::new();
    let values: Vec<&str> = scalars.split_whitespace().chain(maps).collect();
    let document = |value: &str| format!("---\napiVersion: v1\nkind: Pod\nmetadata:\n  name: p\nvalue: {value}\n");
    let mut kubectl = cluster.command("kubectl")?;
    kubectl.args(["create", "--dry-run=client", "--validate=false", "-o", "json", "-f", "-"]);
    let ran = run(kubectl, values.iter().map(|value| document(value)).collect::<String>()).await;
    let sent = yaml::values(&ran.stdout)?;
    assert_eq!(sent.len(), values.len(), "{}", ran.text);
    for (value, sent) in values.iter().zip(sent) {
        let ours = yaml::values(&document(value)).map(|mut documents| documents[0]["value"].take());
        if ours.as_ref() != Ok(&sent["value"]) {
            differences.push(format!("{value}: kubectl reads {}, and we read {ours:?}", sent["value"]));
        }
    }
    assert!(differences.is_empty(), "{differences:#?}");
    Ok(())
}

#[tokio::test]
async fn lint_fails_what_cannot_run_and_passes_what_kubectl_takes() {
    let latin1 = |text: String| text.chars().map(|c| u8::try_from(c).unwrap()).collect::<Vec<u8>>();
    let unmounted = crate::claims::mounting(stage("w", 1), "data");
    let claiming = |name, volume| {
        crate::claims::with_claim(jobset(name, [crate::claims::mounting(stage("w", 1), volume)]), volume, "Retain")
    };
    for (arguments, input, code, said) in [
        ("lint -f -", latin1(format!("# café\n{}", chain())), 0, "0 errors"),
        ("lint -f -", latin1(chain().replace("the dataset", "café")), 1, "not UTF-8"),
        ("lint -f -", chain().replace("  name: chain", "  name: chain\n  labels:\n    team:").into(), 0, "0 errors"),
        ("lint -f -", jobset("js", [unmounted.clone()]).to_string().into(), 1, "the Job will be refused"),
        ("render -f -", jobset("js", [unmounted]).to_string().into(), 0, "the Job will be refused"),
        ("lint -f -", format!("{}{}", claiming("a-b", "data"), claiming("b", "data-a")).into(), 1, "data-a-b"),
        ("lint -f - --context typo", chain().into(), 1, "no context \"typo\""),
        ("render -f - --context typo", chain().into(), 1, "no context \"typo\""),
        ("terminate js --reason false", Vec::new(), 2, "no reason to end"),
    ] {
        let ran = offline(arguments, input).await;
        assert!(ran.code == code && ran.text.contains(said), "{arguments}, {said}: {ran:?}");
    }
}

#[tokio::test]
async fn each_command_offers_its_own_forms() {
    let names = r#"jsonpath={.items[?(@.kind=="Job")].metadata.name}"#;
    let label = r"jsonpath={.items[1].metadata.labels.jobset\.sigs\.k8s\.io/job-index}{'\n'}";
    for (arguments, expected) in [
        (format!("render -f - -o {names}"), "chain-initializer-0 chain-launcher-0 chain-worker-0"),
        (format!("-o {label} render -f -"), "0\n"),
        ("version".to_owned(), concat!("kubectl-jobset ", env!("CARGO_PKG_VERSION"), "\n")),
    ] {
        assert_eq!(offline(&arguments, chain()).await.text, expected);
    }
    for (command, has, lacks) in
        [("graph", "mermaid", "wide"), ("list", "wide", "mermaid"), ("wait", "--for", "--output")]
    {
        let help = offline(&format!("{command} --help"), "").await.stdout;
        assert!(help.contains(has) && !help.contains(lacks), "{help}");
    }
    assert_eq!(offline("lint -f - -o wide", chain()).await.code, 2);
}
