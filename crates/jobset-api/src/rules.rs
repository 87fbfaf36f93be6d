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

pub(crate) const CLAIMS_NAME_NO_NAMESPACE: Rule = Rule {
    rule: "!has(self.templates) || !self.templates.exists(claim, \
           has(claim.metadata) && has(claim.metadata.namespace) && claim.metadata.namespace != '')",
    message: "a claim template cannot set a namespace; claims are made in the JobSet's",
};
