use std::process::{Child, Command, Stdio};
use std::time::Duration;

use crate::Sandbox;

/// Starts a run whose second case would take hours, and waits until the first is stored.
fn start_endless_run(sandbox: &Sandbox) -> Child {
    let mut command = sandbox.command("run queens --set n=6,20 --threads 1 --out run");
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
    while !sandbox.read("run/results.jsonl").ends_with('\n') {
        assert!(child.try_wait().unwrap().is_none(), "rmax ended early");
        std::thread::sleep(Duration::from_millis(20));
    }
    child
}

#[test]
fn a_signal_stops_a_long_case_and_reports_what_is_done() {
    for (signal, code) in [("-INT", 130), ("-TERM", 143)] {
        let sandbox = Sandbox::new();
        let child = start_endless_run(&sandbox);
        Command::new("sh").arg("-c").arg(format!("kill {signal} {}", child.id())).status().unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!(output.status.code(), Some(code));
        assert!(String::from_utf8_lossy(&output.stdout).contains("1 of 2 cases passed"));
        assert!(sandbox.read("run/report.md").contains("1 not yet run"));
    }
}

#[test]
fn a_live_run_is_locked_and_a_killed_one_is_not() {
    let sandbox = Sandbox::new();
    let mut child = start_endless_run(&sandbox);
    let second = sandbox.command("run --out run --resume").output().unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(
        second.status.code() == Some(2) && String::from_utf8_lossy(&second.stderr).contains("another rmax is running")
    );
    let remaining = sandbox.json("run --out run --resume --dry-run --json");
    assert!(remaining.as_array().unwrap().len() == 1 && remaining[0]["params"]["n"] == 20);
}
