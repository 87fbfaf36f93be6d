//! No error quotes a credential, and none is sent without TLS.

use tokio::io::AsyncReadExt;

use crate::common::*;

const SECRET: &str = "made-up-s3cr3t";

fn kubeconfig(cluster: &Value, user: &Value) -> String {
    let context = json!({"name": "c", "context": {"cluster": "c", "user": "u"}});
    let [clusters, users] = [json!([{"name": "c", "cluster": cluster}]), json!([{"name": "u", "user": user}])];
    json!({"current-context": "c", "contexts": [context], "clusters": clusters, "users": users}).to_string()
}

fn helper(script: &str) -> Value {
    json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script]}})
}

#[tokio::test]
async fn a_broken_kubeconfig_or_credential_helper_is_not_quoted() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("config");
    let closed = json!({"server": "https://127.0.0.1:1", "insecure-skip-tls-verify": true});
    let as_user = |user: Value| kubeconfig(&closed, &user);
    let table = [
        (format!("users:\n- name: u\n  user:\n    token: {SECRET}\n   username: me\n"), "line 5"),
        (format!("users: {SECRET}"), "not a valid kubeconfig"),
        (as_user(helper(&format!("echo {SECRET}; echo {SECRET} >&2; exit 3"))), "exit status: 3"),
        (as_user(helper(&format!("echo token: [{SECRET}"))), "ExecCredential"),
        (as_user(json!({"tokenFile": SECRET})), "token file"),
        (as_user(json!({"client-certificate": SECRET, "client-key": SECRET})), "client certificate"),
        (kubeconfig(&json!({"server": format!("https://me:{SECRET}@ho st")}), &json!({})), "not a URL"),
        (
            kubeconfig(&closed.clone().with("/proxy-url", format!("socks5://me:{SECRET}@127.0.0.1:1")), &json!({})),
            "proxy",
        ),
    ];
    for (content, cause) in table {
        std::fs::write(&file, content)?;
        for (name, argument) in [("kubectl-jobset", "list"), ("jobset-controller", "--zap-log-level=debug")] {
            let mut command = program(name);
            command.arg(argument).env("KUBECONFIG", &file);
            let ran = run(command, "").await;
            assert!(ran.code == 1 && ran.text.contains(cause) && !ran.text.contains(SECRET), "{cause}: {ran:?}");
        }
    }
    Ok(())
}

#[tokio::test]
async fn no_credential_goes_to_a_server_without_tls() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("config");
    let flags = ["--webhooks=false", "--metrics-bind-address=0", "--health-probe-bind-address=0"];
    for (name, arguments) in [("kubectl-jobset", &["list", "--token", SECRET][..]), ("jobset-controller", &flags)] {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await?;
        let server = json!({"server": format!("http://{}", listener.local_addr()?)});
        std::fs::write(&file, kubeconfig(&server, &json!({"token": SECRET})))?;
        let mut command = program(name);
        let mut child = command.args(arguments).env("KUBECONFIG", &file).stderr(std::process::Stdio::null()).spawn()?;
        let mut request = vec![0; 8192];
        let length = listener.accept().await?.0.read(&mut request).await?;
        child.kill()?;
        child.wait()?;
        let request = String::from_utf8_lossy(&request[..length]).to_lowercase();
        assert!(request.starts_with("get /") && !request.contains("authorization"), "{request}");
    }
    Ok(())
}

#[tokio::test]
async fn no_value_of_a_file_is_quoted() -> Result<()> {
    let with_variable =
        |variable: Value| jobset("js", [stage("w", 1).with_pod("/spec/containers/0/env", json!([variable]))]);
    let secret = "apiVersion: v1\nkind: Secret\nstringData:\n  password:";
    for input in [
        format!("{secret} {SECRET}: x"),
        format!("{secret} *{SECRET}"),
        format!("{secret} !!int {SECRET}"),
        format!("{secret} \"{SECRET}\\q\""),
        format!("{secret} 90210e99999"),
        with_variable(json!({"name": "TOKEN", "valeu": SECRET})).to_string(),
        with_variable(json!({"name": "PIN", "value": 90210})).to_string(),
        SECRET.to_owned(),
    ] {
        for (name, arguments) in [("kubectl-jobset", "lint -f -"), ("jobset-controller", "--config /dev/stdin")] {
            let mut command = program(name);
            command.args(arguments.split(' '));
            let ran = run(command, input.clone()).await;
            assert!(ran.code == 1 && !ran.text.contains(SECRET) && !ran.text.contains("90210"), "{input}: {ran:?}");
        }
    }

    let refused =
        json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "s", "labels": {"a": format!("{SECRET}!")}}});
    let input = format!("{refused}{}", jobset("js", [stage("w", 1)]));
    let ran = plugin(installed().await.0, &space("refused-secret").await?, "run -f -", &input).await;
    assert!(ran.code == 1 && ran.text.contains("metadata.labels") && !ran.text.contains(SECRET), "{ran:?}");
    Ok(())
}
