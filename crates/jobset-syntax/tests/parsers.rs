//! What this crate parses or translates itself. Go's own programs gave the expected values.

use jobset_syntax::go::duration;
use jobset_syntax::quantity::Quantity;
use jobset_syntax::{go_regex, one_line};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

#[test]
fn regexes_mean_what_they_do_in_go() {
    for (pattern, text, matches) in [
        (r"^\d$", "٣", false),
        (r"^\w$", "é", false),
        (r"^\pL$", "é", true),
        (r"^\s$", "\u{b}", false),
        ("^a{,2}$", "a{,2}", true),
        ("^{$", "{", true),
        (r"^\Q1+1\E$", "1+1", true),
        (r"^\101\x42$", "AB", true),
        ("^[a&&b]$", "&", true),
        ("^[]a[]+$", "][", true),
        (r"^[\d-z]$", "-", true),
        ("^[[:^alpha:]]$", "1", true),
        (r"(?i)(?P<code>OOM)\b", "oomé", true),
        (r"^\<$", "<", true),
    ] {
        assert_eq!(go_regex::compile(pattern).unwrap().is_match(text), matches, "{pattern}");
    }
    for pattern in ["(", "a**", "(?=a)", r"\1", "a{1001}", "[z-a]", "(?x)a", r"\y", "*a"] {
        assert!(go_regex::compile(pattern).is_err(), "{pattern}");
    }
}

#[test]
fn a_regex_is_refused_once_it_compiles_to_more_than_a_mebibyte() {
    let letters = |count: usize| go_regex::compile(&format!(r"\pL{{{count}}}"));
    let most = (1..1000).take_while(|count| letters(*count).is_ok()).count();
    assert!(letters(most).unwrap().is_match(&"é".repeat(most)) && most > 10);
    assert!(letters(most + 1).unwrap_err().contains("1 MiB"));
}

#[test]
fn a_long_pattern_is_refused_before_it_is_compiled() {
    assert!(!go_regex::Pattern::parse("out of memory|exit code 1\\d{2}").unwrap().is_costly());
    assert!(go_regex::Pattern::parse(r"\pL{20}").unwrap().is_costly());
    assert!(go_regex::Pattern::parse(&"a".repeat(4096)).is_ok());
    for pattern in ["a".repeat(4097), format!("(?i){}", r"\pL".repeat(1000))] {
        assert!(go_regex::Pattern::parse(&pattern).is_err());
    }
}

#[test]
fn durations_are_gos_and_never_negative() {
    for (text, seconds) in [("0", 0.0), ("90s", 90.0), ("1h30m", 5400.0), ("1.5m", 90.0), ("250ms", 0.25)] {
        assert_eq!(duration(text), Ok(std::time::Duration::from_secs_f64(seconds)));
    }
    for text in ["", "+", "5", "-5s", "1d", "s", "3000000h", " 5s"] {
        assert!(duration(text).is_err(), "{text}");
    }
}

#[test]
fn a_pod_requests_the_most_that_runs_at_once() {
    let asking =
        |cpu: &str| serde_json::json!({"resources": {"requests": {"cpu": cpu}, "limits": {"cpu": "9", "gpu": 1}}});
    let mut sidecar = asking("500m");
    sidecar["restartPolicy"] = "Always".into();
    let pod = serde_json::json!({"initContainers": [sidecar, asking("4")], "containers": [asking("1"), asking("2")]});
    let requests = jobset_syntax::pod::requests(&pod);
    assert_eq!([requests["cpu"].to_string(), requests["gpu"].to_string()], ["4500m", "3"]);
}

#[test]
fn quantities_are_spelt_as_the_api_server_spells_them() {
    let table = "0.5=500m 1024Mi=1Gi 1.5Gi=1536Mi 1000=1k 1000m=1 +1.0=1 -0=0 12e6=12e6 1e-10=1e-9 0.5Ki=512 1500M=1500M .1u=100n";
    for (text, canonical) in table.split(' ').filter_map(|row| row.split_once('=')) {
        assert_eq!(Quantity::parse(text).unwrap().to_string(), canonical);
    }
    for text in ["", "1GB", "1.2.3", "1e", "1e99999", "--1"] {
        assert!(Quantity::parse(text).is_none(), "{text}");
    }
}

#[cfg(feature = "yaml")]
#[test]
fn yaml_reads_as_it_does_in_kubectl() {
    let text = "base: &b {a: 1, b: 1}\nmerged: {<<: *b, b: 2}\nwords: [0644, 0x1F, 1_000, yes, 'yes', Off, ~, 0.5, 1.0, 1e3, 1:30, 2001-01-01]";
    let read = jobset_syntax::yaml::values(text).unwrap().remove(0);
    assert_eq!(read["merged"], serde_json::json!({"a": 1, "b": 2}));
    assert_eq!(read["words"].to_string(), r#"[420,31,1000,true,"yes",false,null,0.5,1,1000,"1:30","2001-01-01"]"#);
}

/// The two ordinary spellings on which the YAML library and kubectl differ.
#[cfg(feature = "yaml")]
#[test]
fn whole_floats_and_json_streams_need_our_own_code() {
    let library = serde_saphyr::from_multiple::<serde_json::Value>;
    assert!(library("1.0").unwrap()[0].is_f64() && jobset_syntax::yaml::values("1.0").unwrap()[0].is_i64());
    let stream = "{\"a\": 1}\n{\"a\": 2}\n";
    assert!(library(stream).is_err() && jobset_syntax::yaml::values(stream).unwrap().len() == 2);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::with_cases(5000) })]

    #[test]
    fn any_pattern_compiles_or_says_why_and_a_quoted_one_matches_itself(pattern in r"[-a-dPQpx0-9é\\\[\]{}()^$*+?|.,:<>&~]{0,14}") {
        prop_assert!(go_regex::compile(&pattern).err().is_none_or(|why| !why.is_empty()));
        let quoted = go_regex::compile(&format!(r"^\Q{pattern}\E$"));
        prop_assert!(quoted.unwrap().is_match(&pattern));
    }

    #[test]
    fn a_quantity_keeps_its_value_when_it_is_respelt(text in "[-+]?[0-9]{0,22}(\\.[0-9]{0,12})?([numkMGTPE]i?|[eE]-?[0-9]{1,11})?") {
        if let Some(quantity) = Quantity::parse(&text) {
            prop_assert_eq!(Quantity::parse(&quantity.to_string()).map(Quantity::nanos), Some(quantity.nanos()));
        }
    }

    #[test]
    fn a_duration_fits_gos_range_or_is_refused(text in "[0-9.hmsµun-]{0,24}") {
        prop_assert!(duration(&text).ok().is_none_or(|duration| i64::try_from(duration.as_nanos()).is_ok()));
    }

    #[test]
    fn one_line_is_short_and_has_no_controls(text in ".{0,40}|[\x00-\u{a0}]{0,40}", limit in 3..50usize) {
        let line = one_line(&text, limit);
        prop_assert!(line.len() <= limit && !line.contains(char::is_control));
    }

    #[cfg(feature = "yaml")]
    #[test]
    fn any_text_is_read_or_refused_with_a_place_and_what_is_read_can_be_written(text in r#"(- |: |\n|  |\t|&a |\*a|<<|---|\? |[\[\]{},"'|>#!é]|yes|0o7|k){0,24}"#) {
        use jobset_syntax::yaml;
        match yaml::values(&text) {
            Ok(values) => for value in values {
                prop_assert_eq!(yaml::values(&yaml::write(&value)), Ok(vec![value]));
            },
            Err(error) => prop_assert!(error.at.line > 0 && error.at.column > 0),
        }
    }
}
