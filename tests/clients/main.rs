//! Other shorteners' real clients against Linklet. `scripts/test clients` installs them and runs this.

#[path = "../support/mod.rs"]
mod support;

use std::process::Command;

use support::{ADMIN_KEY, App};

async fn run(program: &str, script: &str) {
    let app = App::start().await;
    let mut command = Command::new(program);
    command
        .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/clients"))
        .args([script, &app.url, ADMIN_KEY]);
    let output =
        command.env("NO_PROXY", "127.0.0.1").output().expect("run this through `scripts/test clients`");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

#[tokio::test]
async fn shlinks_own_sdk_works() {
    run("node", "shlink.js").await;
}

#[tokio::test]
async fn yourls_clients_from_pypi_work() {
    run(concat!(env!("CARGO_MANIFEST_DIR"), "/.tools/clients/bin/python"), "yourls_client.py").await;
}
