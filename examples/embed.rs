//! An operator that runs the JobSets of one namespace until the one called `chain` completes.

use std::time::Duration;

use jobset_api::{Phase, wait::Waiter};
use jobset_reconciler::Reconciler;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let client = kube::Client::try_default().await?;
    let jobsets = Reconciler::builder(client.clone()).namespaces([client.default_namespace()]).build()?;
    let chain = Waiter::new(kube::Api::default_namespaced(client), "chain");
    tokio::select! {
        () = jobsets.run(std::future::pending::<()>()) => {}
        progress = chain.wait_for(&[Phase::Completed], Duration::from_mins(2)) => println!("{}", progress?),
    }
    Ok(())
}
