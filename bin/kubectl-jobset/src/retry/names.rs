//! Choosing the new name.

use anyhow::{Result, bail};
use jobset_api::{Config, JobSet};

use crate::cluster::Cluster;

const MAX_TRIES: u32 = 1000;

/// `train-r1`, then `train-r2`. Where its pods' names have no room to grow, it is as long as the old one.
pub(super) async fn next_free(cluster: &Cluster, old: &JobSet) -> Result<String> {
    let numbered = old.name().rsplit_once("-r").and_then(|(stem, number)| Some((stem, number.parse::<u16>().ok()?)));
    let (stem, last) = numbered.unwrap_or((old.name(), 0));
    let first = u32::from(last) + 1;
    for number in first..first + MAX_TRIES {
        let suffix = format!("-r{number}");
        let mut name = format!("{stem}{suffix}");
        if !fits(old, &name) {
            let room = old.name().len().saturating_sub(suffix.len()).max(1);
            name = format!("{}{suffix}", stem[..stem.floor_char_boundary(room)].trim_end_matches('-'));
        }
        if cluster.api::<JobSet>().get_metadata_opt(&name).await?.is_none() {
            return Ok(name);
        }
    }
    bail!("no free name was found; give one with --name")
}

fn fits(old: &JobSet, name: &str) -> bool {
    let errors = |jobset: &JobSet| jobset_webhook::validate(jobset, None, Config::default()).errors.len();
    let mut renamed = old.clone();
    renamed.metadata.name = Some(name.to_owned());
    errors(&renamed) <= errors(old)
}
