//! Usage: `trainjob-operator [crds | runtimes]`

use anyhow::{Result, bail};
use serde_json::json;
use trainjob_operator::{JobSetMirror, Operator, Runtimes};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    tracing_subscriber::fmt().with_writer(std::io::stderr).init();
    let client = kube::Client::try_default;
    match std::env::args().nth(1).as_deref() {
        None => {
            Operator::builder(client().await?)
                .status_plugin(JobSetMirror)
                .build()?
                .run(jobset_runtime::shutdown_signal())
                .await;
        }
        Some("crds") => {
            println!("{:#}", json!({"apiVersion": "v1", "kind": "List", "items": trainjob_operator::crds()}));
        }
        Some("runtimes") => {
            let client = client().await?;
            for runtime in Runtimes::new(client.clone(), client.default_namespace()).list().await? {
                println!("{}\t{:?}", runtime.name, runtime.kind);
            }
        }
        Some(other) => bail!("unknown command {other:?}; there are crds and runtimes"),
    }
    Ok(())
}
