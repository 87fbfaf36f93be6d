use super::*;

const PATTERN: &str = "step (?P<step>.+)";

#[test]
fn only_stall_timeout_ends_an_attempt_for_silence() {
    let table = [
        (None, None, "p:0,running q:0,running", "0 0 - -", "Running: Running"),
        (None, None, "p:0,step=2,quiet=900", "0 0 - -", "Running: Running"),
        (None, Some("10s"), "p:0,running q:0,running", "1 1 ReadyTimeout -", "Restarting: Pending"),
        (Some(PATTERN), Some("10s"), "p:0,printed q:0,running", "0 0 - -", "Running: Running"),
        (Some(PATTERN), Some("10s"), "p:0,printed=61 q:0,running", "1 1 Stalled -", "Restarting: Pending"),
    ];
    for (pattern, stall_timeout, agents, record, phases) in table {
        let mut case = Case::supervised(run().annotated(keys::READY_TIMEOUT, "1m"));
        for (key, value) in [(keys::PROGRESS_PATTERN, pattern), (keys::STALL_TIMEOUT, stall_timeout)] {
            value.map(|value| case.annotate(key, value));
        }
        case.hear("p:0,ran=1 q:0,ran=1");
        case.now = at(61);
        case.hear(agents);
        assert_eq!([case.record(), case.phases()], [record, phases], "{agents}");
        let names_the_pattern = case.status().reason == Some(Reason::PatternUnmatched);
        assert_eq!(names_the_pattern, agents.contains("printed "), "{agents}");
    }
}

#[test]
fn a_stage_does_not_time_out_while_another_of_its_world_waits_for_a_dependency() {
    let stages = [stage("a", 2), stage("b", 1), stage("c", 1).after(&[("b", "Complete")])];
    let mut case =
        Case::supervised(run_of(stages).annotated(keys::SUPERVISE, "a,c").annotated(keys::READY_TIMEOUT, "1m"));
    case.jobset.status = None;
    for second in [0, 61] {
        case.now = at(second);
        case.hear_beside("a-0:ready a-1:ready b-0:ready", "p:0,waiting q:0,waiting");
    }
    assert_eq!(case.record(), "0 0 - -");
}

#[test]
fn a_refund_needs_a_run_that_worked_to_the_end_of_its_healthy_time() {
    let table = [("step=10", 0), ("step=3", 1), ("step=3,fallen", 0), ("step=10,quiet=95", 1)];
    for (agent, charged) in table {
        let mut case = Case::training(run().annotated(keys::HEALTHY_AFTER, "10s"));
        case.hear("p:0,step=5 q:0,exit=1");
        case.hear("p:1,step=1 q:1,running");
        case.now = at(100);
        for _ in 0..2 {
            case.hear(&format!("p:1,{agent} q:1,running"));
        }
        assert_eq!(case.status().charged_restarts(), charged, "{agent}");
    }
}
