//! The CEL rules. Each is attached to a type, and lands in the CRD, where the webhook finds it too.

/// A CEL expression that must be true, and what to say when it is not.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub(crate) struct Rule {
    pub(crate) rule: &'static str,
    pub(crate) message: &'static str,
}

pub(crate) const IMMUTABLE: Rule = Rule { rule: "self == oldSelf", message: "field is immutable" };

pub(crate) const ONE_WAY_TO_ORDER: Rule = Rule {
    rule: "!has(self.startupPolicy) || self.startupPolicy.startupPolicyOrder != 'InOrder' \
           || !has(self.replicatedJobs) || self.replicatedJobs.all(job, !has(job.dependsOn))",
    message: "startupPolicy InOrder and dependsOn are mutually exclusive; keep dependsOn and use AnyOrder",
};

/// `namespace` is a reserved word in CEL, and Kubernetes before 1.32 takes it only in its escaped form.
pub(crate) const CLAIMS_NAME_NO_NAMESPACE: Rule = Rule {
    rule: "!has(self.templates) || !self.templates.exists(claim, \
           has(claim.metadata) && has(claim.metadata.__namespace__) && claim.metadata.__namespace__ != '')",
    message: "a claim template cannot set a namespace; claims are made in the JobSet's",
};

pub(crate) const ONE_GROUP_HAS_NO_ORDER: Rule = Rule {
    rule: "!has(self.scheduling) || (has(self.scheduling.replicatedJobs) && size(self.scheduling.replicatedJobs) > 0) \
           || ((!has(self.startupPolicy) || self.startupPolicy.startupPolicyOrder != 'InOrder') \
           && (!has(self.replicatedJobs) || self.replicatedJobs.all(job, !has(job.dependsOn))))",
    message: "one group for the whole JobSet cannot be combined with dependsOn or InOrder; use scheduling.replicatedJobs",
};

pub(crate) const ENTRIES_OR_ONE_GROUP: Rule = Rule {
    rule: "!has(self.replicatedJobs) || size(self.replicatedJobs) == 0 \
           || !(has(self.schedulingPolicy) || has(self.schedulingConstraints) || has(self.disruptionMode))",
    message: "replicatedJobs cannot stand beside schedulingPolicy, schedulingConstraints or disruptionMode",
};

pub(crate) const JOB_OR_ONE_GROUP: Rule = Rule {
    rule: "!has(self.job) || !(has(self.schedulingPolicy) || has(self.schedulingConstraints) || has(self.disruptionMode))",
    message: "job cannot stand beside schedulingPolicy, schedulingConstraints or disruptionMode",
};

pub(crate) const JOB_HAS_ONE_TARGET: Rule =
    Rule { rule: "!has(self.job) || size(self.targetReplicatedJobs) == 1", message: "job needs exactly one target" };

pub(crate) const BASIC_OR_GANG: Rule =
    Rule { rule: "has(self.basic) != has(self.gang)", message: "must have exactly one of basic and gang" };

pub(crate) const SINGLE_OR_ALL: Rule =
    Rule { rule: "has(self.single) != has(self.all)", message: "must have exactly one of single and all" };

pub(crate) const NO_MIN_GROUP_COUNT: Rule = Rule {
    rule: "!has(self.minGroupCount)",
    message: "minGroupCount is not supported; the size follows from the Jobs",
};
