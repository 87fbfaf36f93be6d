use super::*;

const WAITING: &str = "step=2,quiet=40,all_reduce=0,all_reduce=1";

fn training(jobset: Value) -> Case {
    let mut case = Case::training(jobset);
    case.now = at(100);
    case
}

fn warnings(case: &mut Case) -> Vec<String> {
    case.plan(JOBS).warnings.into_iter().map(|warning| warning.event.reason).collect()
}

#[test]
fn stacks_are_read_after_a_silence_and_stored_once_all_have_come() {
    let mut case = training(run());
    let table = [
        ("p:0,step=2,quiet=29 q:0,running".to_owned(), false, ""),
        ("p:0,step=2,quiet=30 q:0,running".to_owned(), true, ""),
        (format!("p:0,{WAITING} q:0,running"), true, ""),
        (
            format!("p:0,{WAITING} q:0,all_reduce=2,load=3"),
            true,
            "3 ranks wait in `all_reduce` (train.py:1); rank 3, in pod q",
        ),
        ("p:0,step=3 q:0,all_reduce=2,load=3".to_owned(), false, ""),
    ];
    for (agents, are_read, words) in table {
        case.hear(&agents);
        let said = jobset_api::RankGroup::in_words(&case.status().stacks);
        assert!(said.starts_with(words) && said.is_empty() == words.is_empty(), "{agents}: {said}");
        assert_eq!(
            (case.plan(JOBS).orders.by_pod["q"].read_stacks, case.record().as_str()),
            (are_read, "0 0 - -"),
            "{agents}"
        );
        assert!(!case.status().message.as_ref().unwrap().contains("train.py"));
    }
}

#[test]
fn the_rank_that_the_others_waited_for_is_the_cause() {
    let table = [
        (Some("30s"), "", "all_reduce=2,load=3", "1 1 Stalled q"),
        (Some("30s"), "", "load=2,load=3", "1 1 Stalled -"),
        (None, ",exit=1,timeout", "all_reduce=2,load=3", "1 1 Stalled q"),
        (None, ",exit=1,timeout", "all_reduce=2,all_reduce=3", "1 1 Stalled -"),
        (None, ",exit=1", "all_reduce=2,all_reduce=3", "1 1 Error p"),
        (None, ",exit=1,oom", "all_reduce=2,load=3", "1 1 OOMKilled p"),
        (None, "", "all_reduce=2,load=3,exit=1", "1 1 Error q"),
    ];
    for (stall_timeout, p, q, record) in table {
        let mut case = training(run().annotated(keys::STALL_TIMEOUT, stall_timeout.unwrap_or("None")));
        case.hear(&format!("p:0,{WAITING}{p} q:0,{q}"));
        let status = case.status();
        let first = &status.attempts[0].cause;
        assert_eq!(case.record(), record, "{p} {q}");
        let is_a_hang = record.contains("Stalled");
        assert_eq!(first.message.as_ref().is_some_and(|message| message.contains("`all_reduce`")), is_a_hang);
        assert!(!json!(status.conditions).to_string().contains("all_reduce") && !first.recurs);
    }
}

#[test]
fn a_lasting_nan_is_said_and_ends_the_attempt_only_under_its_timeout() {
    let table = [
        ("None", 1, "0 0 - -", false),
        ("None", 900, "0 0 - -", true),
        ("1m", 59, "0 0 - -", true),
        ("1m", 60, "1 1 Diverged -", false),
    ];
    for (timeout, seconds, record, is_said) in table {
        let mut case = training(run().annotated(keys::NAN_TIMEOUT, timeout));
        case.hear(&format!("p:0,step=2,nan={seconds} q:0,running"));
        let says_so = case.status().message.as_ref().unwrap().contains("loss has been NaN or infinite since");
        assert_eq!((case.record().as_str(), says_so), (record, is_said), "{timeout} {seconds}");
    }
}

#[test]
fn an_early_end_is_a_warning_and_no_failure() {
    let table = [
        ("step=3,total=100,exit=0", 1),
        ("step=90,total=100,exit=0", 0),
        ("step=100,exit=0,traceback", 1),
        ("step=3,total=100,epoch=9,exit=0", 0),
    ];
    for (agent, expected) in table {
        let mut case = training(run());
        assert_eq!(case.hear(&format!("p:0,{agent} q:0,exit=0")), "p:0 Finish, q:0 Finish");
        assert_eq!(warnings(&mut case), vec!["EndedEarly"; expected], "{agent}");
    }
}

#[test]
fn steps_are_compared_within_an_epoch_and_not_at_all_once_they_have_fallen() {
    let table = [
        ("40,epoch=3", "11,epoch=3", Some(30)),
        ("40,epoch=3", "1,epoch=4", Some(0)),
        ("40,epoch=3", "1,epoch=2", None),
        ("40,fallen", "11", None),
    ];
    for (last, first, lost) in table {
        let mut case = training(run());
        case.jobset.status.as_mut().unwrap().attempts[0].first_epoch = last.contains("epoch").then_some(0);
        case.hear(&format!("p:0,step={last} q:0,exit=1"));
        case.hear(&format!("p:1,step={first} q:1,running"));
        let attempts = &case.status().attempts;
        assert_eq!(attempts[0].steps_lost_to(&attempts[1]), lost, "{last} {first}");
    }
}

#[test]
fn a_start_well_before_the_checkpoint_is_a_warning() {
    for (first, expected) in [(1, 1), (4990, 0), (5001, 0)] {
        let mut case = training(run());
        case.hear("p:0,step=5000,saved=0 q:0,exit=1");
        case.now = at(110);
        case.hear(&format!("p:1,step={first},ran=1 q:1,ran=1"));
        assert_eq!(warnings(&mut case), vec!["DidNotResume"; expected], "{first}");
    }
}
