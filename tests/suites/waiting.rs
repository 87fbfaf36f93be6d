//! `jobset_api::wait`.

use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use jobset_api::Phase;
use jobset_api::wait::{WaitError, Waiter};

use crate::common::*;

const LONG: Duration = Duration::from_secs(90);

fn waiter(api: &Api, space: &Space, name: &str) -> Waiter {
    Waiter::new(kube::Api::namespaced(api.client.clone(), &space.name), name)
}

#[tokio::test]
async fn the_stream_follows_each_step_and_ends() -> Result<()> {
    let space = space("stream").await?;
    space.create(&jobset("js", [stage("a", 1), stage("b", 1).after(&[("a", "Complete")])])).await?;
    let all: Vec<_> = waiter(&space.api, &space, "js").progress().try_collect().await?;
    let mut shares: Vec<u8> = all.iter().map(|progress| progress.percent_complete).collect();
    shares.dedup();
    assert_eq!(shares, [0, 50, 100]);
    let ended = waiter(&space.api, &space, "js").wait_for(&[Phase::Failed, Phase::Suspended], LONG).await;
    assert!(matches!(ended, Err(WaitError::Ended(progress)) if progress.phase == Phase::Completed));
    Ok(())
}

#[tokio::test]
async fn it_polls_where_watching_is_forbidden_and_notices_a_replacement() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("polling").await?;
    let reader =
        cluster.api_as(&grant(&space, "reader", json!([rule("jobset.x-k8s.io", "jobsets", &["get"])])).await?).await?;
    let polling = |name| waiter(&reader, &space, name).poll_interval(Duration::from_millis(200));
    space.create(&jobset("js", [stage("a", 1)])).await?;
    assert_eq!(polling("js").wait_for(&[Phase::Completed], LONG).await?.completed_steps, 1);
    assert_eq!(
        cluster.audit("polling")?.iter().filter(|record| record.code == 403).count(),
        1,
        "it tries to watch once"
    );

    let idle = jobset("idle", [manual_stage("a", 1)]);
    space.create(&idle).await?;
    let mut versions = Box::pin(polling("idle").versions());
    versions.next().await.unwrap()?;
    space.delete("JobSet", "idle").await?;
    space.create(&idle).await?;
    assert!(matches!(versions.next().await, Some(Err(WaitError::Replaced))));
    Ok(())
}

#[tokio::test]
async fn each_way_of_stopping_short_has_its_error() -> Result<()> {
    let cluster = installed().await.0;
    let space = space("stopping").await?;
    space.create(&jobset("js", [manual_stage("a", 1)])).await?;
    let own = waiter(&space.api, &space, "js");
    let stranger = cluster.api_as(&cluster.token("stranger")).await?;
    let wait = async |waiter: Waiter, timeout| waiter.wait_for(&[Phase::Completed], timeout).await.unwrap_err();
    for interval in [Duration::ZERO, LONG] {
        assert!(matches!(
            wait(waiter(&stranger, &space, "js").poll_interval(interval), LONG).await,
            WaitError::InvalidInterval(_)
        ));
    }
    assert!(cluster.audit("stopping")?.iter().all(|record| record.code != 403), "a request was made");
    assert!(matches!(wait(waiter(&stranger, &space, "js"), LONG).await, WaitError::Read(_)));
    assert!(matches!(wait(waiter(&space.api, &space, "absent"), LONG).await, WaitError::NotFound));
    assert!(
        matches!(wait(own.clone(), Duration::from_secs(3)).await, WaitError::Timeout(Some(last)) if last.phase == Phase::Pending)
    );
    let mut versions = Box::pin(own.versions());
    versions.next().await.unwrap()?;
    space.delete("JobSet", "js").await?;
    assert!(matches!(versions.try_collect::<Vec<_>>().await, Err(WaitError::Deleted)));
    Ok(())
}
