//! What the webhook does with requests that no API server would send.

use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;

use crate::common::*;

const JOBSETS: &str = "/validate-jobset-x-k8s-io-v1alpha2-jobset";
const JSON: &str = "application/json";

fn review(object: &str) -> String {
    format!(r#"{{"request":{{"uid":"u","operation":"CREATE","namespace":"default","object":{object}}}}}"#)
}

async fn post(client: &kube::Client, path: &str, content_type: &str, body: String) -> Result<(u16, String)> {
    exchange(client, http::Request::post(path).header("content-type", content_type), body).await
}

pub async fn is_answered(client: &kube::Client) -> Result<bool> {
    let (code, reply) = post(client, JOBSETS, JSON, review(&jobset("js", [stage("w", 1)]).to_string())).await?;
    Ok(code == 200 && reply.contains(r#""allowed":true"#))
}

#[tokio::test]
async fn malformed_requests_are_refused_on_every_path() -> Result<()> {
    let (cluster, controller) = installed().await;
    let client = direct(cluster, controller.webhook_port, None)?;
    for path in [JOBSETS, "/mutate-jobset-x-k8s-io-v1alpha2-jobset", "/mutate--v1-pod", "/validate--v1-pod"] {
        for (content_type, body, code) in [
            (JSON, review("{}")[..30].to_owned(), 400),
            (JSON, String::new(), 400),
            (JSON, "null".to_owned(), 400),
            (JSON, review("null"), 400),
            (JSON, review("[]"), 400),
            ("text/plain", review("{}"), 415),
            (JSON, review(r#"{"metadata":7}"#), 400),
            (JSON, review(r#"{"metadata":{"labels":7},"spec":[]}"#), 200),
        ] {
            assert_eq!(post(&client, path, content_type, body.clone()).await?.0, code, "{path} {body}");
        }
    }
    assert!(is_answered(&client).await?);
    Ok(())
}

#[tokio::test]
async fn the_limits_on_size_and_depth_are_exact() -> Result<()> {
    let cluster = bare().await;
    let mut setup = ControllerSetup { registers_webhooks: false, ..ControllerSetup::ours()? };
    // A cap on its address space, so that a request that balloons kills it.
    let script = cluster.file("capped");
    std::fs::write(
        &script,
        format!("#!/bin/sh\nulimit -d 262144\nexec '{}' \"$@\" --controllers=false\n", setup.binary.display()),
    )?;
    std::fs::set_permissions(&script, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    setup.binary = script;
    let controller = eventually("the script to be closed everywhere", async || setup.start(cluster).await).await?;
    let client = direct(cluster, controller.webhook_port, None)?;

    let sized = |size: usize| review(&format!(r#"{{"x":"{}"}}"#, "a".repeat(size - review(r#"{"x":""}"#).len())));
    assert_eq!(post(&client, JOBSETS, JSON, sized(8 << 20)).await?.0, 200);
    // The refusal comes before the body has been read, so the sender may see only the closed connection.
    assert!(post(&client, JOBSETS, JSON, sized((8 << 20) + 1)).await.ok().is_none_or(|(code, _)| code == 413));
    let nested = |depth: usize| review(&format!(r#"{{"x":{}{}}}"#, "[".repeat(depth - 3), "]".repeat(depth - 3)));
    for (depth, code) in [(128, 200), (129, 400), (1_000_000, 400)] {
        assert_eq!(post(&client, JOBSETS, JSON, nested(depth)).await?.0, code, "{depth}");
    }
    assert!(is_answered(&client).await?);
    Ok(())
}

#[tokio::test]
async fn idle_connections_and_slow_senders_hold_nobody_up() -> Result<()> {
    let (cluster, controller) = installed().await;
    let mut idle = Vec::new();
    for _ in 0..300 {
        idle.push(TcpStream::connect(("127.0.0.1", controller.webhook_port)).await?);
    }
    idle[0].write_all(b"\x16\x03\x01\x02\x00\x01").await?;
    let client = direct(cluster, controller.webhook_port, None)?;
    let mut slow = crate::certificates::handshake(
        controller.webhook_port,
        &std::fs::read(cluster.file("ca.crt"))?,
        rustls::ALL_VERSIONS,
    )
    .await?;
    slow.write_all(
        format!("POST {JOBSETS} HTTP/1.1\r\ncontent-type: {JSON}\r\ncontent-length: 1000\r\n\r\n{{").as_bytes(),
    )
    .await?;
    assert!(is_answered(&client).await?);
    let mut reply = [0; 12];
    tokio::io::AsyncReadExt::read_exact(&mut slow, &mut reply).await?;
    assert_eq!(&reply, b"HTTP/1.1 408");
    Ok(())
}

#[tokio::test]
async fn unfinished_requests_are_bounded_and_hold_nobody_up() -> Result<()> {
    let cluster = bare().await;
    let mut setup = ControllerSetup { registers_webhooks: false, ..ControllerSetup::ours()? };
    setup.flags.push("--controllers=false".to_owned());
    let controller = setup.start(cluster).await?;
    let authority = std::fs::read(cluster.file("ca.crt"))?;
    let head = format!("POST {JOBSETS} HTTP/1.1\r\ncontent-type: {JSON}\r\ncontent-length: {}\r\n\r\n", 8 << 20);
    let request = [head.into_bytes(), vec![b' '; 7 << 20]].concat();
    let mut unfinished = Vec::new();
    for _ in 0..50 {
        let mut stream =
            crate::certificates::handshake(controller.webhook_port, &authority, rustls::ALL_VERSIONS).await?;
        stream.write_all(&request).await?;
        unfinished.push(stream);
    }
    assert!(is_answered(&direct(cluster, controller.webhook_port, None)?).await?);
    assert!(controller.process.peak_memory_mib()? < 300.0);
    Ok(())
}
