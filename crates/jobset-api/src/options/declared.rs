//! Every option, once: its key, its parser and its line in the manual.

use super::types::{Declaration, Parser};
use super::values::{
    Backoff, at_least, between, duration, pattern, positive_duration, reason_to_end, stage_names, word,
};
use crate::keys;

/// Every `jobset-rs/` option.
pub const DECLARED: &[Declaration] = &[
    Declaration {
        key: keys::PROFILE,
        values: "`LongRun`",
        meaning: "Gives values to all the options that a long run needs",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| set_unless_none(&mut options.profile, text, word("profile", text))),
    },
    Declaration {
        key: keys::SUSPEND_POLICY,
        values: "`KeepJobs` (the default), `DeleteJobs`",
        meaning: "What a suspension does to the Jobs",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.suspend_policy, text, word("suspend policy", text))
        }),
    },
    Declaration {
        key: keys::TERMINATE,
        values: "a reason, which cannot be empty or `false`",
        meaning: "Ends the JobSet as `Failed`, for this reason",
        can_be_default: false,
        parser: Parser::JobSet(|options, text| set(&mut options.terminate, reason_to_end(text))),
    },
    Declaration {
        key: keys::RESTART,
        values: "any text",
        meaning: "Changing the text restarts the JobSet once, with no back-off and without spending its restart budget",
        can_be_default: false,
        parser: Parser::JobSet(|options, text| set(&mut options.restart, Ok(text.to_owned()))),
    },
    Declaration {
        key: keys::MAX_RESTARTS,
        values: "0 or more",
        meaning: "Takes the place of `failurePolicy.maxRestarts`, and needs no failure policy",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| set_unless_none(&mut options.max_restarts, text, at_least(0, text))),
    },
    Declaration {
        key: keys::HEALTHY_AFTER,
        values: "a duration",
        meaning: "Once the JobSet has been `Running` this long, its restart budget is full again",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.healthy_after, text, positive_duration(text))
        }),
    },
    Declaration {
        key: keys::RESTART_BACKOFF,
        values: "`10s`, or `10s..5m`",
        meaning: "How long the second restart in a row waits. Each later wait is twice as long, up to the second figure.",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.restart_backoff, text, Backoff::parse(text))
        }),
    },
    Declaration {
        key: keys::READY_TIMEOUT,
        values: "a duration",
        meaning: "A stage that lacks the ready Jobs that it needs for this long, at its start or later, fails its first unready Job",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.ready_timeout, text, positive_duration(text))
        }),
    },
    Declaration {
        key: keys::FORCE_DELETE_AFTER,
        values: "a duration",
        meaning: "A pod that still exists this long after its grace period has ended is marked `Failed` and removed",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| set_unless_none(&mut options.force_delete_after, text, duration(text))),
    },
    Declaration {
        key: keys::AVOID_FAILED_NODES,
        values: "1 or more",
        meaning: "New Jobs avoid a node on which this many failures began",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.avoid_failed_nodes, text, at_least(1, text))
        }),
    },
    Declaration {
        key: keys::ON_DISRUPTION,
        values: "`Charge` (the default), `Restart`",
        meaning: "With `Restart`, a drain, a preemption or an unhealthy node restarts the run at once, without spending its restart budget",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.on_disruption, text, word("answer to a disruption", text))
        }),
    },
    Declaration {
        key: keys::KEEP_FAILED_PODS,
        values: "0 (the default) to 10",
        meaning: "Keeps this many of the pods that caused the latest restarts, for their logs",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.keep_failed_pods, text, between(0, 10, text))
        }),
    },
    Declaration {
        key: keys::SUPERVISE,
        values: "stage names, separated by commas",
        meaning: "Their pods form one run, whose workers the agent watches and restarts in place. It can change only while the JobSet is suspended.",
        can_be_default: false,
        parser: Parser::JobSet(|options, text| set_unless_none(&mut options.supervise, text, stage_names(text))),
    },
    Declaration {
        key: keys::PROGRESS_PATTERN,
        values: "a regex, in Go's syntax",
        meaning: "A line of a supervised worker's output that matches it is progress. The group `step` is the step, `total` is the last step, `epoch` orders steps that begin again, and any other named group is a metric.",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| set_unless_none(&mut options.progress_pattern, text, pattern(text))),
    },
    Declaration {
        key: keys::STALL_TIMEOUT,
        values: "a duration",
        meaning: "A supervised run that makes no progress for this long has failed, with the cause `Stalled`",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.stall_timeout, text, positive_duration(text))
        }),
    },
    Declaration {
        key: keys::NAN_TIMEOUT,
        values: "a duration",
        meaning: "A supervised run with a metric that stays NaN or infinite for this long has failed, with the cause `Diverged`",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.nan_timeout, text, positive_duration(text))
        }),
    },
    Declaration {
        key: keys::CHECKPOINT_PATTERN,
        values: "a regex, in Go's syntax",
        meaning: "A line of a supervised worker's output that matches it says that a checkpoint is complete. The group `step` is its step.",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| set_unless_none(&mut options.checkpoint_pattern, text, pattern(text))),
    },
    Declaration {
        key: keys::CHECKPOINT_WAIT,
        values: "a duration",
        meaning: "In a supervised run, an edit, a change of `replicas`, a requested restart and a drain wait for the next checkpoint, for at most this long",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.checkpoint_wait, text, positive_duration(text))
        }),
    },
    Declaration {
        key: keys::ON_EDIT,
        values: "`Restart`",
        meaning: "Lets a stage's template change while the JobSet runs. Each change restarts it once, without spending its restart budget.",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.on_edit, text, word("answer to an edit", text))
        }),
    },
    Declaration {
        key: keys::ON_SCALE,
        values: "`Restart`, `InPlace`",
        meaning: "Lets `replicas` change, and says how the Jobs follow",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.on_scale, text, word("way to scale", text))
        }),
    },
    Declaration {
        key: keys::GANG_SCHEDULER,
        values: "`Volcano`, `Coscheduling`, `KAI`, `Native`",
        meaning: "The gang scheduler for which the controller makes PodGroups",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| {
            set_unless_none(&mut options.gang_scheduler, text, word("gang scheduler", text))
        }),
    },
    Declaration {
        key: keys::GANG,
        values: "`Auto` (the default), `JobSet`, `ReplicatedJob`, `Job`",
        meaning: "Which pods are one gang",
        can_be_default: true,
        parser: Parser::JobSet(|options, text| set_unless_none(&mut options.gang, text, word("kind of gang", text))),
    },
    Declaration {
        key: keys::MAX_RESTARTS,
        values: "0 or more",
        meaning: "How much of the JobSet's restart budget this stage's failures may spend",
        can_be_default: false,
        parser: Parser::Stage(|options, text| set_unless_none(&mut options.max_restarts, text, at_least(0, text))),
    },
    Declaration {
        key: keys::ON_RESTART,
        values: "`Rerun` (the default), `KeepSucceeded`",
        meaning: "Whether its succeeded Jobs run again after a restart",
        can_be_default: true,
        parser: Parser::Stage(|options, text| {
            set_unless_none(&mut options.on_restart, text, word("restart behaviour", text))
        }),
    },
    Declaration {
        key: keys::MIN_REPLICAS,
        values: "1 to `replicas`",
        meaning: "How many of its Jobs are enough to run, and to carry on after a failure",
        can_be_default: false,
        parser: Parser::Stage(|options, text| set_unless_none(&mut options.min_replicas, text, at_least(1, text))),
    },
];

fn set<T>(option: &mut Option<T>, value: Result<T, String>) -> Result<(), String> {
    *option = Some(value?);
    Ok(())
}

/// The value `None` declines a default.
fn set_unless_none<T>(option: &mut Option<T>, text: &str, value: Result<T, String>) -> Result<(), String> {
    *option = if text == "None" { None } else { Some(value?) };
    Ok(())
}
