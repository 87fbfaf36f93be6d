use jobset_testkit::layers::Modules;

#[test]
fn imports_follow_the_layers() {
    let layers: [&[&str]; 11] = [
        &["settings"],
        &["model"],
        &["decode", "child"],
        &["facts"],
        &["steps"],
        &["status"],
        &["feature"],
        &["recovery"],
        &["features"],
        &["render"],
        &["plan"],
    ];
    assert_eq!(Modules::of(env!("CARGO_MANIFEST_DIR")).unwrap().faults(&layers), [""; 0]);
}

#[test]
fn the_facts_and_the_status_read_no_option() {
    for (module, code) in Modules::of(env!("CARGO_MANIFEST_DIR")).unwrap().0 {
        let is_neutral = module.starts_with("facts") || module.starts_with("status");
        assert!(!(is_neutral && code.contains("options")), "{module} reads an option");
    }
}
