//! The CEL rules. Those attached to a type land in the CRD; the webhook evaluates them all.

/// A CEL expression that must be true, and what to say when it is not.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct Rule {
    pub rule: &'static str,
    pub message: &'static str,
}

pub const IMMUTABLE: Rule = Rule { rule: "self == oldSelf", message: "field is immutable" };

pub const ONE_WAY_TO_ORDER: Rule = Rule {
    rule: "!has(self.startupPolicy) || self.startupPolicy.startupPolicyOrder != 'InOrder' \
           || !has(self.replicatedJobs) || self.replicatedJobs.all(job, !has(job.dependsOn))",
    message: "startupPolicy InOrder and dependsOn are mutually exclusive; keep dependsOn and use AnyOrder",
};

pub const CLAIMS_NAME_NO_NAMESPACE: Rule = Rule {
    rule: "!has(self.templates) || !self.templates.exists(claim, \
           has(claim.metadata) && has(claim.metadata.namespace) && claim.metadata.namespace != '')",
    message: "a claim template cannot set a namespace; claims are made in the JobSet's",
};

// These two need a ReplicatedJob's position, which costs more to find than the API server allows.
// `position` is its index, and `positions` maps each name to one.

/// On a ReplicatedJob's `dependsOn`.
pub const FIRST_HAS_NO_DEPENDENCY: Rule =
    Rule { rule: "position > 0 || size(self) == 0", message: "the first ReplicatedJob cannot have dependencies" };

/// On each entry of `dependsOn`.
pub const DEPENDENCY_COMES_EARLIER: Rule = Rule {
    rule: "self.name in positions && positions[self.name] < position",
    message: "must name a ReplicatedJob that comes earlier in the list",
};
