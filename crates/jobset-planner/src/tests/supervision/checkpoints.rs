use super::*;
use crate::model::observed::Listing;

const UNSAVED: &str = "p:0,step=9,saved=50 q:0,running";

fn saving(jobset: Value) -> Case {
    let mut case = Case::training(jobset.annotated(keys::CHECKPOINT_WAIT, "1m").annotated(keys::ON_EDIT, "Restart"));
    case.hear(UNSAVED);
    case
}

fn edit(case: &mut Case) {
    let edited =
        run_of([stage("a", 2).with_pod("/spec/containers/0/image", "newer").with_pod("/spec/nodeSelector/pool", "b")]);
    case.jobset.spec.replicated_jobs = serde_json::from_value(edited["spec"]["replicatedJobs"].clone()).unwrap();
}

fn budget_actions(case: &mut Case) -> usize {
    let is_creation = |action: &&Action| matches!(action, Action::CreateCompanion(_));
    case.plan(JOBS).actions.iter().filter(is_creation).count()
}

#[test]
fn planned_stops_wait_for_the_next_checkpoint_and_are_then_one_restart() {
    type Change = fn(&mut Case);
    let request: Change = |case| _ = case.annotate(keys::RESTART, "1");
    let shrink: Change = |case| _ = case.resize(0, 1);
    let grow: Change = |case| _ = case.resize(0, 3);
    let table: [(&str, &[Change], &str); 6] = [
        ("Restart", &[request], "Requested"),
        ("Restart", &[edit], "Edited"),
        ("Restart", &[shrink], "Scaled"),
        ("InPlace", &[shrink], "Scaled"),
        ("InPlace", &[grow], "Scaled"),
        ("Restart", &[request, edit, grow], "Scaled"),
    ];
    for policy in ["KeepJobs", "DeleteJobs"] {
        for (on_scale, changes, cause) in table {
            let mut case = saving(run().annotated(keys::ON_SCALE, on_scale).annotated(keys::SUSPEND_POLICY, policy));
            for change in changes {
                change(&mut case);
            }
            let hear = |case: &mut Case, agents: &str| {
                let all = agents.split(' ').map(|each| each.split_once(':').unwrap());
                case.observed.agents = all.map(|(pod, traits)| (pod.into(), agent(traits, case.now, 2))).collect();
                case.settle(JOBS);
            };
            hear(&mut case, UNSAVED);
            assert_eq!([case.record(), case.phases()], ["0 0 - -", "Running: Running"], "{policy} {on_scale} {cause}");
            assert_eq!(case.status().reason, Some(Reason::WaitingForCheckpoint));
            assert_eq!(case.plan(JOBS).actions.len(), budget_actions(&mut case), "{policy} {on_scale} {cause}");
            hear(&mut case, "p:0,step=9,saved=0 q:0,running");
            assert_eq!(case.record(), format!("1 0 {cause} -"), "{policy} {on_scale}");
        }
    }
}

#[test]
fn a_restart_waits_only_while_there_is_work_to_lose_and_time_left() {
    let table = [
        ("1", 59, UNSAVED, 0),
        ("1", 60, UNSAVED, 1),
        ("now", 0, UNSAVED, 1),
        ("1", 0, "p:0,running q:0,running", 1),
        ("1", 0, "p:0,step=9 q:0,exit=1", 1),
        ("1", 0, "p:0,step=9,exit=0 q:0,exit=0", 0),
        // A new controller has yet to hear the agents.
        ("1", 5, "", 0),
    ];
    for (token, second, agents, restarts) in table {
        let mut case = saving(run());
        case.annotate(keys::RESTART, "0").hear(UNSAVED);
        case.now = at(second);
        case.observed.first_seen = Some(case.now);
        case.annotate(keys::RESTART, token).hear(agents);
        assert_eq!(case.status().restarts, restarts, "{token} {second} {agents}");
    }
}

#[test]
fn an_edit_is_recorded_by_its_fields() {
    let mut case = Case::training(run().annotated(keys::ON_EDIT, "Restart"));
    edit(&mut case);
    case.hear(UNSAVED);
    assert_eq!(
        case.status().attempts[0].cause.note.as_deref(),
        Some("the template of a has changed: image, nodeSelector")
    );
}

#[test]
fn the_budget_exists_only_while_work_is_unsaved_and_nothing_else_guards_the_pods() {
    let of_user = |selector: Value| json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "own"}, "spec": {"selector": selector}, "status": {"disruptionsAllowed": 0}});
    let table = [
        (UNSAVED, None, 1),
        ("p:0,step=9,saved=9 q:0,running", None, 0),
        ("p:0,running q:0,running", None, 0),
        (UNSAVED, Some(json!({"matchLabels": {"app": "other"}})), 1),
        (UNSAVED, Some(json!({"matchLabels": {keys::JOBSET_NAME: "js"}})), 0),
        (UNSAVED, Some(json!({})), 0),
    ];
    for (agents, selector, budgets) in table {
        let mut case = saving(run());
        let is_guarded = selector.is_some() && budgets == 0;
        if let Some(selector) = selector {
            case.observed.add_companion(serde_json::from_value(of_user(selector)).unwrap());
        }
        case.hear(agents);
        assert_eq!(
            (budget_actions(&mut case), case.status().reason == Some(Reason::DrainsDoNotWait)),
            (budgets, is_guarded),
            "{agents}"
        );
    }
    let mut case = saving(run());
    case.observed.budgets = Listing::Failing("forbidden".to_owned());
    assert_eq!((budget_actions(&mut case), case.plan(JOBS).warnings.len()), (0, 1));
    let mut case = saving(run());
    case.now = at(61);
    assert_eq!(budget_actions(&mut case), 0);
}

#[test]
fn an_attempt_records_whether_its_workers_saved_at_the_stop() {
    for (ending, expected) in [(12, (Some(false), true, Some(12))), (0, (Some(true), false, Some(9)))] {
        let mut case = saving(run());
        case.hear("p:0,step=9,saved=50 q:0,exit=1");
        case.hear(&format!("p:1,step=13,ended={ending} q:1,running"));
        let ended = &case.status().attempts[0];
        assert_eq!((ended.cause.workers_killed, ended.cause.saved_at_stop, ended.saved_step), expected);
    }
}
