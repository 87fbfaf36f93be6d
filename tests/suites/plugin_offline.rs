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
            &[
                ":11: error: spec.replicatedJobs[2].template.spec.paralelism",
                "did you mean parallelism?",
                "|           paralelism: 4",
            ][..],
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
